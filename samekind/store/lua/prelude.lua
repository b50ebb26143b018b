-- Runs before every script. Lua cannot roll back, so a script checks everything, then writes.
local call = redis.call
local uid = call('HGET', key.state, 'uid')
if not uid then return 'no project' end

local function number(field) return tonumber(call('HGET', key.state, field) or 0) end
local function add(field, amount) return call('HINCRBY', key.state, field, string.format('%d', amount)) end
local function wake(channel) call('PUBLISH', channel, uid) end
local function is_fenced(epoch) return number('epoch') ~= tonumber(epoch) end
local function is_buried(worker) return not call('ZSCORE', key.workers, worker) end
local function is_swept(segment) return tonumber(segment:match('%.(%d+)_')) ~= number('sweeps') end

local function now_seconds()
  local time = call('TIME')
  return time[1] + time[2] / 1e6
end

local function freshen()
  if number('stocked_outgrown') == 0 then return end
  call('HSET', key.state, 'stocked_outgrown', 0)
  add('revision', 1)
  wake(LEARNERS)
end

-- The items that a question is about, as opposed to the one that they are compared with.
local function subjects(query)
  if query.kind == 'grid' then return {unpack(query.keys, 2)} end
  return {query.keys[1]}
end

-- Store a question for good, with the items whose key and record follow in ARGV from `first` on.
local function keep(id, json, first)
  call('HSET', key.questions, id, json)
  call('SADD', key.kept, id)
  for i = first, #ARGV, 2 do
    call('HSET', key.items, ARGV[i], ARGV[i + 1])
    call('SADD', key.kept, ARGV[i])
  end
end
