-- Runs before every script. Lua cannot roll back, so a script checks everything, then writes.
local call = redis.call
local uid = call('HGET', key.state, 'uid')
if not uid then return 'no project' end

local function number(field) return tonumber(call('HGET', key.state, field) or 0) end
local function add(field, amount) return call('HINCRBY', key.state, field, string.format('%d', amount)) end
local function wake(channel) call('PUBLISH', channel, uid) end
local function is_fenced(epoch) return number('epoch') ~= tonumber(epoch) end
local function is_buried(worker) return not call('ZSCORE', key.workers, worker) end

local function now_seconds()
  local time = call('TIME')
  return time[1] + time[2] / 1e6
end
