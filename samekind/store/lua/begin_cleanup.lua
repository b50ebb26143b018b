-- Refuse from now on every segment that has been begun, so that its file can be removed.
return add('cleanups', 1)
