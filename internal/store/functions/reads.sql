-- These queries are functions so that their plans are kept, behind PgBouncer too. A kept plan may have been made while
-- the tables were empty, so the SET clauses, here and in the other files, hold each one to index lookups.

CREATE OR REPLACE VIEW feedline.relations AS
    SELECT 'follows' AS relation, actor, target FROM feedline.follows
    UNION ALL SELECT 'mutes', actor, target FROM feedline.mutes
    UNION ALL SELECT 'blocks', actor, target FROM feedline.blocks;

-- Ranks below before among the authors' posts, in no order, that include the n highest.
-- Reading n from every author would cost authors * n. A first pass reads a few from each, whose
-- n-th is a cutoff; only authors who still had posts above it are read again. The sort
-- is limited to 2 * n, since with n Postgres would use a heap where a quicksort is faster.
CREATE FUNCTION feedline.ranks_older(authors bigint[], before bigint, n int) RETURNS bigint[]
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE few int := least(n, 2 * n / greatest(cardinality(authors), 1) + 1);
BEGIN
    RETURN (
        WITH heads AS MATERIALIZED (
            SELECT a.author, ARRAY(
                SELECT rank FROM feedline.posts WHERE author = a.author AND rank < before ORDER BY rank DESC NULLS LAST LIMIT few) AS ranks
            FROM unnest(authors) a (author)),
        best AS MATERIALIZED (SELECT (ARRAY(SELECT unnest(ranks) FROM heads ORDER BY 1 DESC LIMIT 2 * n))[:n] AS ranks)
        SELECT best.ranks || ARRAY(
            SELECT p.rank FROM heads h, LATERAL (
                SELECT rank FROM feedline.posts WHERE author = h.author AND rank < h.ranks[few] AND rank > coalesce(best.ranks[n], 0)
                ORDER BY rank DESC NULLS LAST LIMIT n - few) p
            WHERE h.ranks[few] > coalesce(best.ranks[n], 0) ORDER BY 1 DESC LIMIT n)
        FROM best);
END $$;

-- The mirror image: ranks above after that include the n lowest.
CREATE FUNCTION feedline.ranks_newer(authors bigint[], after bigint, n int) RETURNS bigint[]
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE few int := least(n, 2 * n / greatest(cardinality(authors), 1) + 1);
BEGIN
    RETURN (
        WITH heads AS MATERIALIZED (
            SELECT a.author, ARRAY(
                SELECT rank FROM feedline.posts WHERE author = a.author AND rank > after ORDER BY rank NULLS FIRST LIMIT few) AS ranks
            FROM unnest(authors) a (author)),
        best AS MATERIALIZED (SELECT (ARRAY(SELECT unnest(ranks) FROM heads ORDER BY 1 LIMIT 2 * n))[:n] AS ranks)
        SELECT best.ranks || ARRAY(
            SELECT p.rank FROM heads h, LATERAL (
                SELECT rank FROM feedline.posts WHERE author = h.author AND rank > h.ranks[few] AND rank < coalesce(best.ranks[n], 1::bigint << 53)
                ORDER BY rank NULLS FIRST LIMIT n - few) p
            WHERE h.ranks[few] < coalesce(best.ranks[n], 1::bigint << 53) ORDER BY 1 LIMIT n)
        FROM best);
END $$;

-- A viewer, ranks of their home timeline that include the n newest, and the position, all in one snapshot.
-- Erased users who await the sweep may be in the three arrays; servers hide them by key.
-- A user has no say in how many block them, so from many_from on those are left out of blocked.
CREATE FUNCTION feedline.rebuild(user_id text, n int, many_from int,
    OUT generation text, OUT built bigint, OUT viewer bigint, OUT follows bigint[], OUT muted bigint[], OUT blocked bigint[],
    OUT many_blockers boolean, OUT ranks bigint[])
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    authors  bigint[];
    blockers bigint[];
BEGIN
    SELECT s.generation, feedline.head(), coalesce(u.key, 0),
           ARRAY(SELECT target FROM feedline.follows WHERE actor = u.key) || coalesce(u.key, 0),
           ARRAY(SELECT target FROM feedline.mutes WHERE actor = u.key),
           ARRAY(SELECT target FROM feedline.blocks WHERE actor = u.key),
           ARRAY(SELECT actor FROM feedline.blocks WHERE target = u.key LIMIT many_from)
    INTO generation, built, viewer, follows, muted, blocked, blockers
    FROM feedline.log_state s LEFT JOIN feedline.users u ON u.id = user_id;
    many_blockers := cardinality(blockers) = many_from;
    IF NOT many_blockers THEN blocked := blocked || blockers; END IF;
    authors := follows;
    IF cardinality(muted) > 0 THEN -- nobody who is blocked is followed
        authors := ARRAY(SELECT unnest(follows) EXCEPT SELECT unnest(muted));
    END IF;
    ranks := feedline.ranks_older(authors, 1::bigint << 53, n);
END $$;

CREATE FUNCTION feedline.posts_at(ranks bigint[]) RETURNS SETOF feedline.posts LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM feedline.posts WHERE rank = ANY (ranks);
END $$;

-- Servers read new posts only to cache them early, so this gives none rather than hold the log up behind a lock.
CREATE FUNCTION feedline.posts_above(after bigint, n int) RETURNS SETOF feedline.posts LANGUAGE plpgsql STABLE SET lock_timeout = '1ms'
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM feedline.posts WHERE rank > after ORDER BY rank LIMIT n;
EXCEPTION WHEN lock_not_available THEN RETURN;
END $$;

-- The authors' posts that a server at position since still takes to be live.
CREATE FUNCTION feedline.deleted_since(authors bigint[], since bigint) RETURNS bigint[] LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN ARRAY(SELECT rank FROM feedline.changes WHERE position > since AND kind = feedline.kind('deleted') AND user_key = ANY (authors));
END $$;

-- Returns 0 if deleted_since lists every post that has gone, and else the position from which it does. The sweep
-- takes an erased author's posts without naming them in the log, and a pruned log names nothing.
CREATE FUNCTION feedline.exact_from(authors bigint[], since bigint) RETURNS bigint LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN greatest(0, (SELECT pruned FROM feedline.log_state WHERE pruned > since),
        (SELECT max(position) FROM feedline.changes WHERE position > since AND kind = feedline.kind('erased') AND user_key = ANY (authors)));
END $$;

-- Those of users who block the viewer. changed is 0 if they did so at position since too, and else a position
-- at which to ask again.
CREATE FUNCTION feedline.blockers_among(users bigint[], viewer bigint, since bigint, OUT blockers bigint[], OUT changed bigint)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    blockers := ARRAY(SELECT u FROM unnest(users) u WHERE (SELECT true FROM feedline.blocks WHERE actor = u AND target = viewer));
    changed := greatest(feedline.exact_from(users || viewer, since),
        (SELECT max(position) FROM feedline.changes WHERE position > since AND kind = feedline.kind('related') AND user_key = viewer),
        (SELECT max(position) FROM feedline.imports WHERE position > since AND kind = feedline.kind('imported_relations') AND viewer = ANY (user_keys)));
END $$;

CREATE FUNCTION feedline.changes_from(first bigint, n int) RETURNS SETOF feedline.changes LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM feedline.changes WHERE position >= first ORDER BY position LIMIT n;
END $$;

-- The authors' followers whose partition's bit is set in partitions.
CREATE FUNCTION feedline.followers(authors bigint[], partitions bigint) RETURNS TABLE (author bigint, followers bigint[])
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT a.key, ARRAY(SELECT actor FROM feedline.follows WHERE target = a.key AND (partitions >> (actor & 63)::int) & 1 = 1)
    FROM unnest(authors) a (key);
END $$;
