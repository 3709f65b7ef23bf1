# Each runs the `usher` on your path. Give the policies and the paths as `args`: see docs/ci.md.
- id: usher-check
  name: usher check
  description: Judge the repository's objects by admission policies
  entry: usher check
  language: system
  # An object may need a Namespace or a definition from a file that has not changed.
  pass_filenames: false
  files: \.(ya?ml|json)$
- id: usher-lint
  name: usher lint
  description: Validate admission policies
  entry: usher lint
  language: system
  pass_filenames: false
  files: \.(ya?ml|json)$
- id: usher-test
  name: usher test
  description: Run the tests of admission policies
  entry: usher test
  language: system
  pass_filenames: false
  files: \.(ya?ml|json)$
