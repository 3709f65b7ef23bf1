import { parseJson } from '@usher/json';
import { program, run, scratch } from '@usher/testing';
import { expect, test } from 'vitest';
import { annotate, buildRego } from '../test-support/build.ts';
import { objectsClusterReader } from '../test-support/cluster-contract.ts';
import { loadGuest, resolveOne } from '../test-support/policies.ts';

const opa = async (rules: string) =>
  annotate(await buildRego(`package policy\n${rules}`, 'main'), { executionMode: 'opa' });
const gatekeeper = async (rules: string) =>
  annotate(await buildRego(`package policy\n${rules}`, 'violation'), { executionMode: 'gatekeeper' });

/** An `opa` policy whose message is a value, as JSON. */
const showing = (value: string) =>
  `main := {"response": {"allowed": true, "status": {"message": json.marshal(${value})}}}`;

test('opa mode: the input holds the request, the data are the settings, and the response is the answer', async () => {
  const module = await opa(`
    main := {"response": {"allowed": false, "status": {"code": 403, "message": sprintf("%v > %v", [n, data.limit])}}} if {
      n := input.request.object.spec.n
      n > data.limit
    } else := {"response": input.request.options} if input.request.options != null`);
  expect((await resolveOne(module)).problems).toEqual([]);
  const { ask } = await loadGuest(module, { settings: { limit: 5 } });

  const object = { spec: { n: 9223372036854775807n } };
  expect(await ask('web', null, { object })).toEqual({
    accepted: false,
    code: 403,
    message: '9223372036854775807 > 5',
  });
  const remarks = { warnings: ['w'], auditAnnotations: { a: 'b' } };
  const response = { allowed: true, patchType: 'JSONPatch', patch: btoa('[]'), ...remarks };
  expect(await ask('web', response)).toEqual({ accepted: true, patch: '[]', ...remarks });
  expect(await ask('web')).toEqual({ fault: expect.stringContaining('its entrypoint is undefined') });
  expect(await ask('web', {})).toEqual({ fault: expect.stringContaining('allowed is missing') });
});

test('gatekeeper mode: violations deny, with their messages joined', async () => {
  const module = await gatekeeper(`
    violation contains {"msg": sprintf("you must provide labels: %v", [missing])} if {
      missing := {label | some label in input.parameters.labels; not input.review.object.metadata.labels[label]}
      count(missing) > 0
    }
    violation contains {"msg": "a bad name"} if input.review.name == "bad"
    violation contains "only text" if input.review.name == "text"
    violation contains {"msg": "too large"} if units.parse_bytes(input.review.options.size) > 10
    violation contains {"msg": "never"} if { input.review.name == "bomb"; count([concat("", [input.review.options, "x"]) | some _ in numbers.range(1, 1000)]) < 0 }`);
  const { ask } = await loadGuest(module, {
    settings: { labels: ['team', 'app'] },
    timeoutEvalSeconds: 30,
    timeoutSeconds: 30,
  });
  const labelled = { object: { metadata: { labels: { team: 'a', app: 'b' } } } };

  expect(await ask('web', null, labelled)).toEqual({ accepted: true });
  const { accepted, message } = await ask('bad');
  expect(accepted).toBe(false);
  expect(message).toMatch(/^(a bad name, )?you must provide labels: \{"app", "team"\}(, a bad name)?$/);
  expect(message).toContain('a bad name');
  expect((await ask('text', null, labelled)).fault).toContain('not a set of objects');
  expect((await ask('web', { size: '1 parsec' }, labelled)).fault).toContain(
    'the Rego built-in units.parse_bytes failed',
  );
  expect((await ask('bomb', 'x'.repeat(5_000_000), labelled)).fault).toContain('of at most 256');
});

test('a built-in that the host lacks is named at load, and so is missing metadata', async () => {
  const rules = 'main := [rand.intn("a", 2), opa.runtime(), sprintf("%v", [input])]';
  expect((await resolveOne(await opa(rules))).problems).toMatchObject([
    {
      field: 'spec.module',
      message: 'the module calls Rego built-ins that Usher does not provide: opa.runtime, rand.intn',
    },
  ]);
  const { problems } = await resolveOne(await buildRego(`package policy\n${rules}`, 'main'));
  expect(problems[0].message).toContain('kwctl annotate');
});

test('contextAwareResources are in data.kubernetes and data.inventory', async () => {
  const namespace = {
    apiVersion: 'v1',
    kind: 'Namespace',
    metadata: { name: 'a', labels: { 'kubernetes.io/metadata.name': 'a' } },
  };
  const service = { apiVersion: 'v1', kind: 'Service', metadata: { name: 's', namespace: 'a' } };
  const cluster = objectsClusterReader([namespace, service, { ...service, kind: 'Secret' }]);
  const contextAwareResources = ['Namespace', 'Service'].map((kind) => ({ apiVersion: 'v1', kind }));
  const spec = { contextAwareResources, settings: { kubernetes: 'replaced', other: 1 } };

  const first = await loadGuest(await opa(showing('[data.kubernetes, data.other]')), spec, { cluster });
  expect(JSON.parse((await first.ask('web')).message)).toEqual([
    { namespaces: { a: namespace }, services: { a: { s: service } } },
    1,
  ]);

  const module = await gatekeeper('violation contains {"msg": json.marshal(data.inventory)}');
  const second = await loadGuest(module, spec, { cluster });
  expect(JSON.parse((await second.ask('web')).message)).toEqual({
    cluster: { v1: { Namespace: { a: namespace } } },
    namespace: { a: { v1: { Service: { s: service } } } },
  });

  // An empty inventory would pass for a cluster without conflicts.
  const blind = await loadGuest(module, spec);
  expect((await blind.ask('web')).fault).toContain('no cluster to read');
});

const EXPRESSIONS = String.raw`
sprintf("%v %v %v %v %v %v", ["é\n", 1, 1.5, null, true, 9223372036854775807])
sprintf("%v %s %v %v", [{"b", "a", 10, 9, [1]}, {"b": {2}, "a": ["\"x\\"], 3: null}, set(), {}])
sprintf("%d|%5d|%-5d|%05d|%+d|%x|%X|%o|%b|100%%", [1, 2, 3, -4, 5, 255, 255, 8, 5])
sprintf("%q|%.2s|%6s|%x|%.2f|%f|%e|%g|%v|%v", ["a\"b", "abc", "é", "hi", 1.239, 0.5, 1234.5, 0.25, 0.00001, 1234567.5])
sprintf("%d %s %t %f %v", ["a", 1, true, 2])
sprintf("%v", [1, "a"])
sprintf("%[2]v %[1]v", ["a", "b"])
[base64url.encode_no_pad("é?>"), hex.encode("é"), hex.decode("C3a9"), json.is_valid("{}"), json.is_valid("{")]
[urlquery.encode("a b&é~*'"), urlquery.decode("a+b%26"), urlquery.decode_object("a=1&b=x+y&a=2")]
urlquery.encode_object({"b": ["2", "1"], "a c": "&"})
yaml.marshal({"b": [1, {"c": "yes"}], "a": "x", "d": {}, "e": "1", "f": null})
[yaml.unmarshal("a: [1, yes, ~]\nb: x"), yaml.is_valid("a: 1"), yaml.is_valid("a: [")]
[crypto.md5("é"), crypto.sha1("é"), crypto.sha256("é")]
[crypto.hmac.md5("a", "k"), crypto.hmac.sha1("a", "k"), crypto.hmac.sha256("a", "k"), crypto.hmac.sha512("a", "k")]
[regex.split("a*", "baaac"), regex.split(",", ",a,,b,"), regex.split("", "abc"), regex.split("x", ""), regex.split("x", "a")]
[regex.find_n("a.", "abacad", 2), regex.find_n("a*", "baac", -1), regex.find_n("x", "a", 0)]
[regex.replace("a1b22", "(?P<n>[0-9])+", "<$n|$1x|$$|$0>"), regex.replace("abc", "b*", "-")]
[regex.template_match("a.{[0-9]{2}}", "a.12", "{", "}"), regex.template_match("a.<.+>", "ab1", "<", ">")]
[time.parse_rfc3339_ns("2024-02-29T23:59:59.123456789+05:30"), time.parse_rfc3339_ns("1969-12-31T23:59:59.5Z")]
[time.parse_duration_ns("1h30m0.5s"), time.parse_duration_ns("-1.5µs"), time.parse_duration_ns("0")]
[time.date(1709251199000000000), time.date([1709251199000000000, "Asia/Kolkata"]), time.date(-1), time.weekday(0)]
[time.clock(1709251199000000000), time.clock([1719792000000000000, "America/St_Johns"])]
time.add_date(1706659200000000001, 1, 1, -1)
[time.now_ns() == time.now_ns(), time.now_ns() > 1700000000000000000, trace("note")]
glob.quote_meta("*.a?[b]{c}\\")
[indexof_n("é😀aaa", "aa"), strings.count("aaaa", "aa"), strings.count("é😀", "")]
[strings.any_prefix_match("abc", ["x", "ab"]), strings.any_prefix_match({"a"}, "b"), strings.any_suffix_match(["abc"], {"bc"})]
json.patch({"a": [1], "b/c": 2}, [{"op": "add", "path": "a/-", "value": 2}, {"op": "move", "from": ["b/c"], "path": "/d"}])
json.patch([1, 2], [{"op": "remove", "path": [0]}])
[net.cidr_is_valid(x) | some x in ["10.0.0.1/8", "10.0.0.0/33", "::1/128", "10.0.0.0", "a/1"]]
[is_set(net.cidr_expand("10.0.0.0/31")), net.cidr_merge({"10.0.0.0/25", "10.0.0.128/25"}), time.format(1)]
[numbers.range_step(1, 10, 4), numbers.range_step(3, -3, 3)]
[semver.compare(x, "1.2.3-rc.2") | some x in ["1.2.3", "1.10.0", "1.2.3-rc.10", "1.2.3-rc", "1.2.3-1", "1.2.3-rc.2+b", "1.2.3-s"]]
[semver.is_valid(x) | some x in ["1.2.3-a.1+b", "1.2", "v1.2.3", "1.2.3.4", 1]]
[units.parse(x) | some x in ["100m", "1.5Gi", "2M", "3k", "1e3", "2E", "0.5"]]
[units.parse_bytes(x) | some x in ["1KB", "1.5MiB", "2m", "7Ei", "10", "1e3k", "1.9"]]
`
  .trim()
  .split('\n');

test("the host's built-ins give OPA's own results, sets among them", async () => {
  const values = `values := [${EXPRESSIONS.join(',\n')}]`;
  const cwd = scratch({ 'policy.rego': `package policy\n${values}` });
  const flags = ['--strict-builtin-errors', '--format', 'raw', '--data', 'policy.rego'];
  const native = await run(program('opa'), ['eval', ...flags, 'data.policy.values'], { cwd });
  expect(native).toMatchObject({ code: 0 });

  const { ask } = await loadGuest(await opa(`${values}\n${showing('values')}`), { timeoutEvalSeconds: 10 });
  const answer = await ask('web');
  expect(answer).toMatchObject({ accepted: true });
  const labelled = (json: string) => parseJson(json).map((value, index) => [EXPRESSIONS[index], value]);
  expect(labelled(answer.message)).toEqual(labelled(native.stdout));
});
