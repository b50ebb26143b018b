-- End a lease now. ARGV: the question, and a labeler who must not get it again, if any.
call('ZADD', key.leases, 'XX', 0, ARGV[1])
if ARGV[2] ~= '' then call('SADD', key.skipped, ARGV[1] .. ARGV[2]) end
return 1
