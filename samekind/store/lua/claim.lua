-- Become the project's one learner. Writes under any earlier epoch are refused from now on.
return add('epoch', 1)
