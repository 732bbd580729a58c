-- The rules for creating posts and relations. Both a single write (writes.sql) and a bulk import (import.sql) go by these.
-- Those written in plain SQL are inlined into their callers' queries, so that a chunk is still one statement.

-- Whether a post is deleted, erased, or a repost of one that is.
CREATE FUNCTION feedline.gone(p feedline.posts) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM feedline.users WHERE key = p.author)
        OR (p.original IS NOT NULL AND NOT EXISTS (
            SELECT FROM feedline.posts o JOIN feedline.users u ON u.key = o.author WHERE o.rank = p.original));
END $$;

-- Decides whether a post may be created. It also returns the rank of the post that has its id, and its parent.
-- OFFSET 0 keeps each join an index lookup, however many requests the caller has.
CREATE FUNCTION feedline.check_post(r feedline.request)
RETURNS TABLE (result feedline.result, stored_rank bigint, parent feedline.posts) LANGUAGE sql STABLE AS $$
    SELECT CAST(CASE
        WHEN (stored).rank IS NOT NULL THEN CASE
            WHEN feedline.gone(stored) THEN CASE WHEN r.actor IS NULL THEN 'unchanged' ELSE 'gone_post' END
            WHEN r.actor IS NULL OR (stored).fingerprint <> r.fingerprint THEN 'other_content'
            WHEN (stored).created_at <> r.created_at THEN 'other_date'
            ELSE 'unchanged' END
        WHEN r.parent_id IS NULL THEN 'applied'
        WHEN (parent).rank IS NULL THEN 'unknown_parent'
        WHEN feedline.gone(parent) THEN 'gone_parent'
        ELSE 'applied' END AS feedline.result), (stored).rank, parent
    FROM (SELECT) one_row
    LEFT JOIN LATERAL (SELECT p FROM feedline.posts p WHERE p.id = r.id AND r.id_is_free IS NULL OFFSET 0) s (stored) ON true
    LEFT JOIN LATERAL (SELECT p FROM feedline.posts p WHERE p.id = r.parent_id AND r.parent_id IS NOT NULL OFFSET 0) p (parent) ON true
$$;

-- Returns the row of a new post, in the table's order of columns. Its users must exist by now.
-- A repost of a repost goes to the original, and a reply to an erased user has -1, which is feed.ErasedUser.
CREATE FUNCTION feedline.new_post(r feedline.request, parent feedline.posts, author bigint, rank bigint, pos bigint, pulled boolean)
RETURNS SETOF feedline.posts LANGUAGE sql STABLE AS $$
    SELECT rank, CASE WHEN author IS NOT NULL THEN pos END AS position, author, r.created_at,
        CASE WHEN author IS NOT NULL THEN r.fingerprint END AS fingerprint, r.edited_at,
        CASE WHEN author IS NULL THEN pos END AS deleted,
        CASE WHEN r.reply_to IS NOT NULL THEN coalesce(parent.author, (SELECT key FROM feedline.users WHERE id = r.target), -1) END AS reply_author,
        CASE WHEN r.repost_of IS NOT NULL THEN coalesce(parent.original, parent.rank) END AS original,
        pulled, r.id, r.actor AS author_id, r.reply_to,
        CASE WHEN r.repost_of IS NOT NULL THEN coalesce(parent.repost_of, parent.id) END AS repost_of,
        r.text, r.data
$$;

-- How many more relations of one kind a user may have. It is exact whenever it is less than wanted.
CREATE FUNCTION feedline.relation_room(rel text, a bigint, wanted int, max_relations int) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
DECLARE room bigint := max_relations - (SELECT count(*) FROM feedline.relations WHERE relation = rel AND actor = a);
BEGIN
    IF room >= wanted THEN RETURN room; END IF;
    -- Only near the limit is it worth leaving out erased users whose rows await the sweep.
    RETURN greatest(0, max_relations - (
        SELECT count((SELECT true FROM feedline.users WHERE key = target)) FROM feedline.relations WHERE relation = rel AND actor = a));
END $$;

-- Decides whether each of some distinct relations may be added, in order.
-- Counting is slow, so the limit is checked only for the rows that near_limit marks.
CREATE FUNCTION feedline.check_relations(rel text, actors bigint[], targets bigint[], near_limit boolean[], max_relations int)
RETURNS feedline.result[] LANGUAGE plpgsql STABLE AS $$
DECLARE
    blockable boolean := rel = 'follows' AND EXISTS (SELECT FROM feedline.blocks);
    results   feedline.result[];
    i         int;
BEGIN
    results := ARRAY(SELECT CASE
        WHEN (SELECT true FROM feedline.relations WHERE relation = rel AND actor = r.a AND target = r.t) THEN 'unchanged'::feedline.result
        WHEN blockable AND coalesce((SELECT true FROM feedline.blocks WHERE actor = r.a AND target = r.t),
                                    (SELECT true FROM feedline.blocks WHERE actor = r.t AND target = r.a)) THEN 'blocked'
        ELSE 'applied' END FROM unnest(actors, targets) r (a, t));
    IF true = ANY (near_limit) THEN
        FOR i IN SELECT unnest(rows[feedline.relation_room(rel, a, cardinality(rows), max_relations) + 1:]) FROM (
            SELECT a, array_agg(n ORDER BY n) AS rows FROM unnest(actors, results, near_limit) WITH ORDINALITY r (a, result, near, n)
            WHERE near AND result = 'applied' GROUP BY a) wanted
        LOOP
            results[i] := 'limit_reached';
        END LOOP;
    END IF;
    RETURN results;
END $$;

-- Adds relations that check_relations has allowed. A block ends follows both ways.
CREATE FUNCTION feedline.add_relations(rel text, actors bigint[], targets bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    CASE rel
    WHEN 'follows' THEN INSERT INTO feedline.follows SELECT unnest(actors), unnest(targets);
    WHEN 'mutes' THEN INSERT INTO feedline.mutes SELECT unnest(actors), unnest(targets);
    WHEN 'blocks' THEN
        INSERT INTO feedline.blocks SELECT unnest(actors), unnest(targets);
        DELETE FROM feedline.follows WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM feedline.follows WHERE actor = r.a AND target = r.t) FROM unnest(actors || targets, targets || actors) r (a, t)));
    END CASE;
END $$;

-- The key for a new user. Its low six bits are the partition.
CREATE FUNCTION feedline.new_user_key(partition int) RETURNS bigint LANGUAGE sql RETURN nextval('feedline.user_numbers') * 64 + partition;
