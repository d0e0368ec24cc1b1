-- One row per way in which the references and the sessions fail to meet.
insert into findings by name
with unmatched as (
    select coalesce(session_id, scenario_id) as name
    from given_references
    anti join matches using (reference_id)
),

called as (
    select distinct unnest(trajectory) as name from sessions
),

-- An expected tool that is never called, beside one that differs only in case, punctuation or a server's prefix.
misspelt as (
    select
        expected.name,
        min(called.name) as called_as,
        any_value(expected.sessions) as sessions
    from (
        select name, count(distinct session_id) as sessions
        from (select session_id, unnest(expected_trajectory) as name from session_references)
        anti join called using (name)
        group by name
    ) as expected
    inner join called
        on
            regexp_replace(lower(expected.name), '^.*__|[[:punct:] ]', '', 'g')
            = regexp_replace(lower(called.name), '^.*__|[[:punct:] ]', '', 'g')
    group by expected.name
)

select
    'unmatched_references' as kind,
    'warning' as severity,
    count(*) as count,
    count(*) || ' of the ' || (select count(*) from given_references) || ' references match no session.' as summary,
    min(name) as example,
    'They are not scored, so a scenario that never ran cannot fail.' as effect,
    'Check that these scenarios ran and were exported. A session matches by its id, by an id of the form '
    || '<scenario>-<uuid4>, or by its first prompt.' as remedy
from unmatched
having count(*) > 0 and exists (from sessions)
union all
select
    'ambiguous_references',
    'warning',
    count(*),
    count(*) || ' sessions fit several references equally well.',
    min(session_id),
    'They are scored without a reference.',
    'Name the sessions <scenario>-<uuid4>, list them by session id, or give the scenarios different prompts.'
from matches
where is_ambiguous
having count(*) > 0
union all
select
    'unmatched_responses',
    'warning',
    count(*),
    count(*) || ' expected responses belong to a turn that their session lacks.',
    min(session_id),
    'They are not judged. If an earlier turn was lost, later ones are held to the wrong response.',
    'Check that every turn of these sessions ran and was exported.'
from expected_responses
where trace_id is null
having count(*) > 0
union all
select
    'misspelt_tools',
    'warning',
    sessions,
    'The references expect the tool ' || name || ', which is never called, but ' || called_as || ' is.',
    null,
    'Every session that expects it fails its trajectory matches, whatever the agent does.',
    'If they are one tool, write ' || called_as || ' in the references.'
from misspelt
