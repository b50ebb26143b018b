-- Store which rows are superseded, unless the archive has changed under the count.
-- ARGV: the changes that it reflects, the sequence number that it goes on from (-1 to replace all)
-- and the one that it reaches, the count, then the number and the bits of each changed block.
if number('archive_changes') ~= tonumber(ARGV[1]) then return 0 end
if ARGV[2] == '-1' then
  call('DEL', key.superseded)
elseif number('counted_to') ~= tonumber(ARGV[2]) then
  return 0
end
for i = 5, #ARGV, 2 do call('HSET', key.superseded, ARGV[i], ARGV[i + 1]) end
call('HSET', key.state, 'counted_changes', ARGV[1], 'counted_to', ARGV[3], 'repeated', ARGV[4])
wake(LEARNERS)
return 1
