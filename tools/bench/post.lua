-- For wrk: posts one file, counts the answers that lack a text, and ends with a line of JSON.
-- Usage: wrk --script post.lua URL -- FILE TEXT
local threads = {}

function setup(thread)
  table.insert(threads, thread)
end

function init(args)
  wrk.method = "POST"
  wrk.headers["Content-Type"] = "application/json"
  wrk.body = assert(io.open(args[1], "rb")):read("*a")
  expected = args[2]
  wrong = 0
end

function response(status, headers, body)
  if status >= 300 or not body:find(expected, 1, true) then
    wrong = wrong + 1
    example = status .. " " .. body:sub(1, 500)
  end
end

function done(summary, latency)
  local errors = summary.errors
  local failed = errors.connect + errors.read + errors.write + errors.timeout
  for _, thread in ipairs(threads) do
    failed = failed + thread:get("wrong")
    io.stderr:write(thread:get("example") or "")
  end
  print(string.format(
    '{"requests":%d,"failed":%d,"seconds":%f,"p50Ms":%f,"p99Ms":%f,"maxMs":%f}',
    summary.requests, failed, summary.duration / 1e6,
    latency:percentile(50) / 1e3, latency:percentile(99) / 1e3, latency.max / 1e3
  ))
end
