-- Take the turn to try rows that were set aside. Returns the number of this try, or 0 if it is not
-- due. The pause doubles before the try, which may end the scorer. ARGV: the first, the longest.
if now_seconds() < number('retry_at') then return 0 end
local pause = math.min(ARGV[1] * 2 ^ number('retries'), tonumber(ARGV[2]))
call('HSET', key.state, 'retry_at', math.ceil(now_seconds() + pause))
return add('retries', 1)
