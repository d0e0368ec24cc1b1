-- One row per binary evaluator with repeated trials: pass^k for each k from 1, the least reliable first.
select
    evaluator,
    list(value order by k) as chances
from pass_k
group by evaluator
having max(k) > 1
order by min(value), evaluator
