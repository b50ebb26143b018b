-- Begin the count of the standing answers that nobody was asked for, which format 1 lacks.
-- ARGV: the length of the log that was counted, and the count. Returns 0 if the log has grown.
if call('LLEN', key.log) ~= tonumber(ARGV[1]) then return 0 end
call('HSET', key.state, 'unasked', ARGV[2])
return 1
