-- Publish the learner's results.
-- ARGV: the epoch, the fields of a Publication as JSON, a point of the quality history (or two empty
-- values), the classifier's name and bytes ('keep' to leave it, or empty for none), then each
-- part's name and value.
if is_fenced(ARGV[1]) then return 'fenced' end
if ARGV[3] ~= '' then call('HSET', key.history, ARGV[3], ARGV[4]) end
if ARGV[5] ~= 'keep' then
  call('DEL', key.classifier)
  if ARGV[5] ~= '' then call('HSET', key.classifier, ARGV[5], ARGV[6]) end
end
call('DEL', key.results)
call('HSET', key.results, unpack(ARGV, 7))
add('version', 1)
call('HSET', key.state, 'published_at', math.floor(now_seconds()))
set_numbers(cjson.decode(ARGV[2]))
return 1
