-- Note that a segment is damaged, unless it has left the manifest. ARGV: its name, what to show.
if call('HEXISTS', key.manifest, ARGV[1]) == 0 then return 0 end
call('HSET', key.damaged, ARGV[1], ARGV[2])
return 1
