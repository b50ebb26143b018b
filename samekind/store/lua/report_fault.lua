-- Show a part's fault, or with an empty cause end it. ARGV: the field, the cause.
if ARGV[2] == '' then return call('HDEL', key.state, ARGV[1]) end
return call('HSET', key.state, ARGV[1], ARGV[2])
