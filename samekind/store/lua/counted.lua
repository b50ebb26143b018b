-- Store the count of rows whose id came again, unless an erasure has outdated it.
-- ARGV: how many erasures it reflects, the sequence number that it reaches, the count.
if number('archive_erasures') ~= tonumber(ARGV[1]) then return 0 end
call('HSET', key.state, 'counted_erasures', ARGV[1], 'counted_to', ARGV[2], 'repeated', ARGV[3])
return 1
