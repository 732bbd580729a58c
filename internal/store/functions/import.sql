-- Bulk imports. A chunk is prepared without the log lock, by the import_find and import_check functions. Then one
-- statement checks it again by rules.sql, writes it, and returns only the numbers of the rows that were not applied.
-- That answer fits in a socket's buffer, so a frozen client cannot keep the lock.

-- Returns the users who exist, and how many relations of one kind each has.
CREATE FUNCTION feedline.import_find_users(ids text[], rel text) RETURNS TABLE (id text, key bigint, count bigint)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT u.id COLLATE "default", u.key, (SELECT count(*) FROM feedline.relations WHERE relation = rel AND actor = u.key)
    FROM feedline.users u WHERE u.id = ANY (ids);
END $$;

CREATE FUNCTION feedline.import_find_posts(ids text[]) RETURNS TABLE (id text, gone boolean) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT p.id COLLATE "default", feedline.gone(p) FROM feedline.posts p WHERE p.id = ANY (ids);
END $$;

-- For each run of taken ranks among wanted, returns its first and a free rank beyond it.
CREATE FUNCTION feedline.import_find_ranks(wanted bigint[]) RETURNS TABLE (taken bigint, free bigint) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT rank, feedline.free_rank(rank)
    FROM (SELECT rank, lag(rank) OVER (ORDER BY rank) AS previous FROM feedline.posts WHERE rank = ANY (wanted)) p
    WHERE previous IS DISTINCT FROM rank - 1;
END $$;

CREATE FUNCTION feedline.import_check_posts(requests json) RETURNS SETOF feedline.rows_by_result LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT c.result, array_agg(r.row)
    FROM json_populate_recordset(NULL::feedline.request, requests) r, feedline.check_post(r) c GROUP BY 1;
END $$;

CREATE FUNCTION feedline.not_applied(results feedline.result[]) RETURNS SETOF feedline.rows_by_result LANGUAGE sql IMMUTABLE AS $$
    SELECT result, array_agg(n::int) FROM unnest(results) WITH ORDINALITY r (result, n) WHERE result <> 'applied' GROUP BY result
$$;

CREATE FUNCTION feedline.import_check_relations(rel text, actors bigint[], targets bigint[]) RETURNS SETOF feedline.rows_by_result
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE results feedline.result[] := feedline.check_relations(rel, actors, targets, '{}', NULL);
BEGIN
    RETURN QUERY SELECT * FROM feedline.not_applied(results);
END $$;

-- Logs a chunk as one change, and records the users whom it concerns.
CREATE FUNCTION feedline.log_import(pos bigint, kind feedline.change_kind, concerned bigint[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO feedline.changes (position, kind) VALUES (pos, feedline.kind(kind));
    INSERT INTO feedline.imports SELECT pos, feedline.kind(kind), count(*), coalesce(array_agg(key), '{}')
    FROM (SELECT DISTINCT unnest(concerned)) c (key) WHERE key IS NOT NULL;
END $$;

-- Returns the keys of distinct users, and makes those who do not exist.
CREATE FUNCTION feedline.ensure_users(ids text[], partitions int[]) RETURNS bigint[] LANGUAGE plpgsql AS $$
DECLARE keys bigint[];
BEGIN
    WITH stored AS MATERIALIZED (SELECT u.*, (SELECT key FROM feedline.users WHERE id = u.id) FROM unnest(ids, partitions) u (id, partition)),
    keyed AS MATERIALIZED (SELECT id, coalesce(key, feedline.new_user_key(partition)) AS key, key IS NULL AS is_new FROM stored),
    inserted AS (INSERT INTO feedline.users SELECT key, id FROM keyed WHERE is_new)
    SELECT ARRAY(SELECT key FROM keyed) INTO keys;
    RETURN keys;
END $$;

CREATE FUNCTION feedline.import_users(ids text[], partitions int[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE head bigint := feedline.lock_log();
BEGIN
    PERFORM feedline.ensure_users(ids, partitions);
    PERFORM feedline.log_import(feedline.after(head), 'imported_relations', '{}');
END $$;

-- Writes posts one depth at a time, so that a parent in the same chunk is stored before its replies and reposts are
-- checked. If a rank or an id has been taken since it was found free, its index fails the chunk. The posts come as
-- one array for each field, which takes half the time of JSON. authors and reply_authors are subscripts into user_ids.
CREATE FUNCTION feedline.import_posts(user_ids text[], partitions int[], depths int[], ranks bigint[], ids text[],
    authors int[], reply_authors int[], texts text[], datas text[], created timestamptz[], edited timestamptz[],
    reply_tos text[], repost_ofs text[], parent_ids text[], fingerprints bigint[]) RETURNS SETOF feedline.rows_by_result
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    pos       bigint := greatest(feedline.after(feedline.lock_log()), (SELECT max(rank) FROM unnest(ranks) rank));
    keys      bigint[] := feedline.ensure_users(user_ids, partitions);
    rows      int[];
    written   record;
    concerned bigint[];
BEGIN
    FOR rows IN SELECT array_agg(n ORDER BY n) FROM unnest(depths) WITH ORDINALITY d (depth, n) GROUP BY depth ORDER BY depth LOOP
        WITH checked AS MATERIALIZED (
            SELECT i, c.result, p AS post FROM unnest(rows) i,
                LATERAL (SELECT ROW(NULL, NULL, ids[i], user_ids[authors[i]], NULL, user_ids[reply_authors[i]], NULL,
                    NULL, texts[i], NULL, nullif(datas[i], ''), created[i], NULL, nullif(reply_tos[i], ''), nullif(repost_ofs[i], ''),
                    fingerprints[i], nullif(parent_ids[i], ''), i, ranks[i], edited[i], true)::feedline.request) request (r),
                feedline.check_post(r) c, feedline.new_post(r, c.parent, keys[authors[i]], ranks[i], pos, false) p),
        inserted AS (INSERT INTO feedline.posts SELECT (post).* FROM checked WHERE result = 'applied' RETURNING author)
        SELECT ARRAY(SELECT DISTINCT author FROM inserted) AS authors, ARRAY(
            SELECT (result, array_agg(i))::feedline.rows_by_result FROM checked WHERE result <> 'applied' GROUP BY result) AS others
        INTO written;
        concerned := concerned || written.authors;
        RETURN QUERY SELECT * FROM unnest(written.others);
    END LOOP;
    PERFORM feedline.log_import(pos, 'imported_posts', concerned);
END $$;

-- Writes distinct relations that import_check_relations allowed at as_of or later. actors and targets are subscripts into the other arrays, which give each user's id, partition,
-- key (0 if new), and room under the limit after this chunk. The last two were right at position as_of.
CREATE FUNCTION feedline.import_relations(rel text, actors int[], targets int[], as_of bigint,
    ids text[], partitions int[], known_keys bigint[], room bigint[], max_relations int) RETURNS SETOF feedline.rows_by_result
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    head       bigint := feedline.lock_log();
    changes    bigint; -- to relations since as_of, and so the most relations that anybody has gained
    stale      boolean;
    keys       bigint[];
    a          bigint[];
    t          bigint[];
    near_limit boolean[];
    results    feedline.result[];
BEGIN
    SELECT count(*) FILTER (WHERE kind = feedline.kind('related')), (SELECT pruned > as_of FROM feedline.log_state) OR count(*) FILTER (
        WHERE kind IN (feedline.kind('erased'), feedline.kind('imported_relations'), feedline.kind('new_generation'))) > 0
    INTO changes, stale FROM feedline.changes WHERE position > as_of;
    keys := ARRAY(
        SELECT CASE WHEN u.key <> 0 AND NOT stale THEN u.key
                    ELSE coalesce((SELECT key FROM feedline.users WHERE id = u.id), feedline.new_user_key(u.partition)) END
        FROM unnest(ids, partitions, known_keys) u (id, partition, key));
    SELECT array_agg(keys[r.a]), array_agg(keys[r.t]), array_agg(stale OR room[r.a] < changes) INTO a, t, near_limit
    FROM unnest(actors, targets) r (a, t);

    IF changes > 0 OR true = ANY (near_limit) THEN
        results := feedline.check_relations(rel, a, t, near_limit, max_relations);
        RETURN QUERY SELECT * FROM feedline.not_applied(results);
        SELECT array_agg(r.a), array_agg(r.t) INTO a, t FROM unnest(a, t, results) r (a, t, result) WHERE result = 'applied';
        IF a IS NULL THEN RETURN; END IF;
    END IF;
    INSERT INTO feedline.users SELECT key, id FROM unnest(ids, known_keys, keys) u (id, known, key) WHERE key <> known ON CONFLICT DO NOTHING;
    PERFORM feedline.add_relations(rel, a, t);
    PERFORM feedline.log_import(feedline.after(head), 'imported_relations', CASE rel WHEN 'blocks' THEN a || t ELSE a END);
END $$;
