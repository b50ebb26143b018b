-- End a request, and draw a ticket for the rewriting of Redis's files.
-- ARGV: the epoch, the request. key.extra is where the caller looks for the outcome.
if is_fenced(ARGV[1]) then return 'fenced' end
if call('LREM', key.erasures, 1, ARGV[2]) == 0 then return 1 end
drop_scans(function() return true end)
local rows, ticket = number('erasing_rows'), call('HINCRBY', key.scrub, 'drawn', 1)
add('items', 0 - rows)
add('scored', 0 - rows)
call('HSET', key.state, 'erasing_rows', 0, 'scrub_ticket', ticket)
call('SET', key.extra, cjson.encode({rows = rows, ticket = ticket}), 'EX', DAY_SECONDS)
wake(LEARNERS)
return 1
