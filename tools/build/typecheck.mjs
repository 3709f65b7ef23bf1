// Type-checks one project: typecheck.mjs FOLDER. What it imports is read, but checked only as far as it is used.
import { dirname, resolve } from 'node:path';
import ts from 'typescript';

// The console runs in a browser, and so has a configuration of its own.
const file = ts.findConfigFile(resolve(process.argv[2]), ts.sys.fileExists);
const { config } = ts.readConfigFile(file, ts.sys.readFile);
const { options, fileNames } = ts.parseJsonConfigFileContent(config, ts.sys, dirname(file));
const own = fileNames.filter((name) => name.startsWith(`${resolve(process.argv[2])}/`));
const ambient = fileNames.filter((name) => name.endsWith('.d.ts'));

const program = ts.createProgram([...own, ...ambient], options);
const diagnostics = own
  .map((name) => program.getSourceFile(name))
  .flatMap((file) => [...program.getSyntacticDiagnostics(file), ...program.getSemanticDiagnostics(file)]);
process.stdout.write(ts.formatDiagnostics(diagnostics, ts.createCompilerHost(options)));
process.exitCode = diagnostics.length > 0 ? 1 : 0;
