-- Append one batch as shards, once, and give its rows their sequence numbers. The shards' bytes were
-- put in key.payloads in the same transaction, since passing them through Lua would copy them twice.
-- ARGV: the schema that was checked against, the schema after this batch, the backlog limit in
-- bytes, whether the rows have ids, their source (or empty), how many of its rows precede them, then
-- rows and payload of each shard. key.extra is the batch key.
local source, offset, count = ARGV[5], tonumber(ARGV[6]), 0
for i = 7, #ARGV, 2 do count = count + ARGV[i] end

local seen = tonumber(call('GET', key.extra))
local runs, stored = cjson.decode(call('HGET', key.sources, source) or '[]'), 0
for _, run in ipairs(runs) do
  if offset >= stored and offset + count <= stored + run.count then seen = run.first + offset - stored end
  stored = stored + run.count
end

local refusal = seen
  or (source ~= '' and offset ~= stored and 'out of step')
  or (call('HGET', key.state, 'schema') ~= ARGV[1] and 'schema changed')
  or (number('backlog_bytes') >= tonumber(ARGV[3]) and 'backlog full')
if refusal then
  -- A transaction that is sent again names the payloads of its first time, which may still wait.
  local seq = seen or 0
  for i = 7, #ARGV, 2 do
    local id = string.format('%d-1', seq)
    local shard = call('XRANGE', key.shards, id, id)[1]
    if not shard or shard[2][2] ~= ARGV[i + 1] then call('HDEL', key.payloads, ARGV[i + 1]) end
    seq = seq + ARGV[i]
  end
  if seen then call('SET', key.extra, string.format('%d', seen), 'EX', DAY_SECONDS, 'NX') end
  return refusal
end

local first, now = number('next_seq'), string.format('%d', now_seconds() * 1000)
if number('backlog_bytes') == 0 then call('HSET', key.state, 'waiting_since', now) end
local seq, bytes = first, 0
for i = 7, #ARGV, 2 do
  call('XADD', key.shards, string.format('%d-1', seq), 'payload', ARGV[i + 1], 'time', now)
  seq, bytes = seq + ARGV[i], bytes + call('HSTRLEN', key.payloads, ARGV[i + 1])
end
if source ~= '' then
  local last = runs[#runs]
  if last and last.first + last.count == first then
    last.count = last.count + count
  else
    table.insert(runs, {first = first, count = count})
  end
  call('HSET', key.sources, source, cjson.encode(runs))
end
add('next_seq', count)
add('items', count)
add('backlog_bytes', bytes)
if ARGV[1] ~= ARGV[2] then call('HSET', key.state, 'schema', ARGV[2]) end
if ARGV[4] == '1' then call('HSET', key.state, 'has_own_ids', 1) end
call('SET', key.extra, string.format('%d', first), 'EX', DAY_SECONDS)
wake(SCORERS)
return first
