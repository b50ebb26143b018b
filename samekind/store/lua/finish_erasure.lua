-- ARGV: the epoch, the request, the rows erased. key.extra is where the caller looks for them.
if is_fenced(ARGV[1]) then return 'fenced' end
call('LREM', key.erasures, 1, ARGV[2])
call('SET', key.extra, ARGV[3], 'EX', 3600)
return 1
