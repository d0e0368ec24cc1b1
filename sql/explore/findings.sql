-- One row per finding, the gravest first.
select kind, severity, subject, count, summary, example, effect, remedy
from findings
order by list_position(['error', 'warning', 'info'], severity), count desc, kind asc, subject asc
