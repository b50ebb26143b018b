-- Runs before every script. Lua cannot roll back, so a script checks everything, then writes.
local call = redis.call
local HOUR_SECONDS, DAY_SECONDS = 3600, 86400
local uid = call('HGET', key.state, 'uid')
if not uid then return 'no project' end

local function number(field) return tonumber(call('HGET', key.state, field) or 0) end
local function add(field, amount) return call('HINCRBY', key.state, field, string.format('%d', amount)) end
local function flag(field) return number(field) ~= 0 end
local function wake(channel) call('PUBLISH', channel, uid) end
local function is_fenced(epoch) return number('epoch') ~= tonumber(epoch) end
local function is_dead(worker) return not call('ZSCORE', key.workers, worker) end
local function is_cleaned_up(segment) return tonumber(segment:match('%.(%d+)_')) ~= number('cleanups') end

local function now_seconds()
  local time = call('TIME')
  return time[1] + time[2] / 1e6
end

local function set_numbers(fields)
  for field, value in pairs(fields) do call('HSET', key.state, field, string.format('%d', value)) end
end

-- freshness.py has the meaning of the fields that begin with plan_ and published_.
local function request_refresh()
  if not flag('plan_is_outgrown') then return end
  call('HSET', key.state, 'plan_is_outgrown', 0)
  add('revision', 1)
  wake(LEARNERS)
end

-- The items that a question is about, as opposed to the one that they are compared with.
local function subjects(query)
  local span = SUBJECT_SPANS[query.kind]
  return {unpack(query.keys, span.first, span.last or #query.keys)}
end

-- scans.py has the fields of a scan's record.
local ABANDONED_SECONDS = 600
local function save_scan(id, scan) call('HSET', key.scans, id, cjson.encode(scan)) end

local function load_scan(id)
  local stored = call('HGET', key.scans, id)
  return stored and cjson.decode(stored)
end

local function all_scans()
  local scans = {}
  for _, id in ipairs(call('HKEYS', key.scans)) do scans[id] = load_scan(id) end
  return scans
end

local function is_abandoned(scan)
  return scan.kind ~= 'sweep' and now_seconds() > scan.collected_at + ABANDONED_SECONDS
end

local function drop_scans(is_doomed)
  for id, scan in pairs(all_scans()) do
    if is_doomed(scan, id) then
      for slot in pairs(scan.slots) do call('HDEL', key.scan_data, id .. ':' .. slot) end
      call('HDEL', key.scan_data, id .. ':task')
      call('HDEL', key.scans, id)
    end
  end
  local left = call('HLEN', key.scans)
  if left ~= number('scans') then call('HSET', key.state, 'scans', left) end
  if left == 0 then call('HDEL', key.state, 'fault_scanning') end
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
