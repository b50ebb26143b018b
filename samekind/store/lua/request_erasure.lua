-- Queue an erasure, once. ARGV: the request as JSON. key.extra is where its outcome will be.
if not call('SET', key.extra, '{}', 'NX', 'EX', DAY_SECONDS) then return 0 end
call('RPUSH', key.erasures, ARGV[1])
wake(LEARNERS)
return 1
