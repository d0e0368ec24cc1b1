-- One row per session: its scenario, and the entry of the references that describes it.
create temp table matches as
with conversations as (
    select
        session_id,
        list_transform(list_sort(list((turn_index, prompt_key(user_prompt)))), lambda each: each[2]) as prompt_keys
    from turns
    group by session_id
),

-- An entry with no scenario speaks of its own session only. A key that fits different entries is NULL.
by_scenario as (
    select
        scenario_id,
        case when min(fingerprint) = max(fingerprint) then min(reference_id) end as reference_id
    from given_references
    where scenario_id is not null
    group by scenario_id
),

prompted as (
    select
        reference_id,
        (scenario_id, fingerprint) as identity,
        prompt_keys
    from given_references
    where scenario_id is not null and prompt_keys[1] is not null
),

by_all_prompts as (
    select
        prompt_keys,
        case when min(identity) = max(identity) then min(reference_id) end as reference_id
    from prompted
    group by prompt_keys
),

by_first_prompt as (
    select
        prompt_keys[1] as first_key,
        case when min(identity) = max(identity) then min(reference_id) end as reference_id
    from prompted
    group by first_key
),

candidates as (
    select
        sessions.session_id,
        scenario_prefix(sessions.session_id) as prefix,
        conversations.prompt_keys[1] as first_key,
        own.reference_id as own_reference,
        by_scenario.scenario_id is not null as is_prefix_listed,
        by_scenario.reference_id as prefix_reference,
        by_first_prompt.first_key is not null as is_prompt_listed,
        coalesce(by_all_prompts.reference_id, by_first_prompt.reference_id) as prompt_reference
    from sessions
    left join conversations on sessions.session_id = conversations.session_id
    left join given_references as own on sessions.session_id = own.session_id
    left join by_scenario on scenario_prefix(sessions.session_id) = by_scenario.scenario_id
    left join by_all_prompts on conversations.prompt_keys = by_all_prompts.prompt_keys
    left join by_first_prompt on conversations.prompt_keys[1] = by_first_prompt.first_key
),

-- In `session-<uuid4>` or `web-<uuid4>` the prefix is a habit of naming. It shows in what its sessions ask.
habits as (
    select prefix
    from candidates
    where prefix is not null and not is_prefix_listed
    group by prefix
    having
        count(distinct first_key) > 50
        or count(distinct prompt_reference) > 1
        or (count(*) = (select count(*) from sessions) and (bool_or(is_prompt_listed) or count(distinct first_key) > 1))
),

chosen as (
    select
        candidates.session_id,
        case when habits.prefix is null then candidates.prefix end as named,
        coalesce(
            candidates.own_reference,
            case when named is null then candidates.prompt_reference else candidates.prefix_reference end
        ) as reference_id,
        case when named is null then candidates.is_prompt_listed else candidates.is_prefix_listed end as is_listed
    from candidates
    left join habits on candidates.prefix = habits.prefix
)

select
    chosen.session_id,
    coalesce(given_references.scenario_id, chosen.named) as scenario_id,
    chosen.reference_id,
    chosen.is_listed and chosen.reference_id is null as is_ambiguous
from chosen
left join given_references on chosen.reference_id = given_references.reference_id
