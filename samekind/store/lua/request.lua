-- Queue a question ahead of the learner's, unless it is queued, open or answered already.
-- ARGV: its id and JSON, then the key and record of each of its items.
local id = ARGV[1]
if call('ZSCORE', key.leases, id) or call('HEXISTS', key.answered, id) == 1 then return 0 end
keep(id, ARGV[2], 3)
for _, item in ipairs(cjson.decode(ARGV[2]).keys) do
  if call('HEXISTS', key.items, item) == 0 then return 0 end  -- It has been deleted.
end
return call('ZADD', key.requested, 'NX', now_seconds(), id)
