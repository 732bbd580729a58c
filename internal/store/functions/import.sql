-- Bulk loads. A chunk is prepared without the log lock, by the import_find functions, and then written by one
-- statement whose answer fits in a socket's buffer, so a frozen client cannot keep the lock.
-- Rows name users by their place in the chunk's arrays of ids, keys (0 if unknown) and partitions.

-- The users' keys, and how many each holds of the relation.
CREATE FUNCTION feedline.import_find_users(ids text[], counted text) RETURNS TABLE (id text, key bigint, held bigint)
LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT u.id COLLATE "default", u.key, (SELECT count(*) FROM feedline.relations WHERE relation = counted AND actor = u.key)
    FROM feedline.users u WHERE u.id = ANY (ids);
END $$;

CREATE FUNCTION feedline.import_find_posts(ids text[]) RETURNS SETOF feedline.posts LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT * FROM feedline.posts WHERE id = ANY (ids);
END $$;

-- For each run of taken ranks among wanted, its first and a free rank beyond it.
CREATE FUNCTION feedline.import_find_ranks(wanted bigint[]) RETURNS TABLE (taken bigint, free bigint) LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN QUERY SELECT rank, feedline.free_rank(rank)
    FROM (SELECT rank, lag(rank) OVER (ORDER BY rank) AS previous FROM feedline.posts WHERE rank = ANY (wanted)) p
    WHERE previous IS DISTINCT FROM rank - 1;
END $$;

-- Takes the log lock and brings keys, which were right at since, up to date. Users who do not exist get
-- keys but no rows yet. drift bounds the relations that any one user has gained since.
CREATE FUNCTION feedline.import_begin(since bigint, ids text[], INOUT keys bigint[], partitions int[], OUT head bigint, OUT drift bigint)
LANGUAGE plpgsql AS $$
DECLARE stale boolean;
BEGIN
    head := feedline.lock_log();
    SELECT count(*), (SELECT pruned > since FROM feedline.log_state) OR count(*) FILTER (WHERE kind IN (6, 8, 9)) > 0 INTO drift, stale
    FROM feedline.changes WHERE position > since;
    IF stale THEN drift := 1::bigint << 53; END IF;
    keys := ARRAY(
        SELECT CASE WHEN c.key <> 0 AND NOT stale THEN c.key ELSE coalesce(
            (SELECT u.key FROM feedline.users u WHERE u.id = c.id), nextval('feedline.user_numbers') * 64 + c.partition) END
        FROM unnest(ids, keys, partitions) c (id, key, partition));
END $$;

-- Makes the new users, and logs the chunk as one change, with the keys of those whom it concerns.
CREATE FUNCTION feedline.import_end(pos bigint, kind int, ids text[], given bigint[], keys bigint[], concerned bigint[]) RETURNS void
LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO feedline.users SELECT key, id FROM unnest(ids, given, keys) c (id, was, key) WHERE key <> was ON CONFLICT DO NOTHING;
    INSERT INTO feedline.changes (position, kind) VALUES (pos, kind);
    INSERT INTO feedline.imports
    SELECT pos, kind, count(*), coalesce(array_agg(key), '{}') FROM (SELECT DISTINCT unnest(concerned)) c (key) WHERE key IS NOT NULL;
END $$;

-- Makes the users who do not exist, and nothing else.
CREATE FUNCTION feedline.import_users(since bigint, ids text[], given bigint[], partitions int[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE b record := feedline.import_begin(since, ids, given, partitions);
BEGIN
    PERFORM feedline.import_end(feedline.after(b.head), 8, ids, given, b.keys, '{}');
END $$;

-- Judges distinct pairs as feedline.relate would, with a letter for each: new, held, blocked or limit. It writes
-- the new ones and sets pos only if there are more than few. spare is the room that each user would have left.
CREATE FUNCTION feedline.import_relations(since bigint, ids text[], given bigint[], partitions int[],
    rel text, actors int[], targets int[], spare bigint[], max_relations int, few int, OUT pos bigint, OUT letters text)
LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    b        record := feedline.import_begin(since, ids, given, partitions);
    keys     bigint[] := b.keys;
    guarded  boolean := rel = 'follows' AND EXISTS (SELECT FROM feedline.blocks);
    verdicts text[];
    room     bigint[];
    a        bigint[];
    t        bigint[];
BEGIN
    EXECUTE format($q$SELECT ARRAY(SELECT CASE
        WHEN (SELECT true FROM feedline.%I WHERE actor = $3[r.a] AND target = $3[r.t]) THEN 'h'
        WHEN $4 AND coalesce((SELECT true FROM feedline.blocks WHERE actor = $3[r.a] AND target = $3[r.t]),
                             (SELECT true FROM feedline.blocks WHERE actor = $3[r.t] AND target = $3[r.a])) THEN 'b'
        ELSE 'n' END FROM unnest($1, $2) r (a, t))$q$, rel) INTO verdicts USING actors, targets, keys, guarded;

    IF b.drift > ANY (spare) THEN -- somebody may reach the limit, and only they are counted
        room := ARRAY(
            SELECT max_relations - CASE WHEN c.spare >= b.drift THEN 0 ELSE (
                SELECT count((SELECT true FROM feedline.users u WHERE u.key = target))
                FROM feedline.relations WHERE relation = rel AND actor = c.key) END
            FROM unnest(keys, spare) c (key, spare));
        FOR i IN 1 .. cardinality(actors) LOOP
            CONTINUE WHEN verdicts[i] <> 'n';
            IF room[actors[i]] > 0 THEN room[actors[i]] := room[actors[i]] - 1; ELSE verdicts[i] := 'l'; END IF;
        END LOOP;
    END IF;

    letters := array_to_string(verdicts, '');
    SELECT array_agg(keys[r.a]), array_agg(keys[r.t]) INTO a, t FROM unnest(actors, targets, verdicts) r (a, t, verdict) WHERE verdict = 'n';
    IF coalesce(cardinality(a), 0) <= few THEN RETURN; END IF;
    EXECUTE format('INSERT INTO feedline.%I SELECT unnest($1), unnest($2)', rel) USING a, t;
    IF rel = 'blocks' THEN
        DELETE FROM feedline.follows WHERE ctid = ANY (ARRAY(
            SELECT (SELECT ctid FROM feedline.follows WHERE actor = r.a AND target = r.t) FROM unnest(a || t, t || a) r (a, t)));
    END IF;
    pos := feedline.after(b.head);
    PERFORM feedline.import_end(pos, 8, ids, given, keys, CASE rel WHEN 'blocks' THEN a || t ELSE a END);
END $$;

-- Writes posts whose ids and ranks were free when they were prepared; the unique indexes catch any
-- that has been taken since. A post without an author is a tombstone.
CREATE FUNCTION feedline.import_posts(since bigint, ids text[], given bigint[], partitions int[],
    top bigint, ranks bigint[], post_ids text[], authors int[], created timestamptz[], edited timestamptz[], fingerprints bigint[],
    texts text[], datas text[], reply_tos text[], reply_users int[], reply_keys bigint[], repost_ofs text[], originals bigint[])
RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    b     record := feedline.import_begin(since, ids, given, partitions);
    keys  bigint[] := b.keys;
    names text[] := ids; -- a local copy is expanded, so a subscript does not walk it
    pos   bigint := greatest(feedline.after(b.head), top);
BEGIN
    INSERT INTO feedline.posts (rank, id, position, deleted, author, author_id, created_at, edited_at, fingerprint,
                                text, data, reply_to, reply_author, repost_of, original)
    SELECT rank, id, CASE WHEN author > 0 THEN pos END, CASE WHEN author = 0 THEN pos END, keys[author], names[author],
           created_at, edited_at, CASE WHEN author > 0 THEN fingerprint END, text, nullif(data, ''),
           nullif(reply_to, ''), coalesce(keys[reply_user], nullif(reply_key, 0)), nullif(repost_of, ''), nullif(original, 0)
    FROM (SELECT unnest(ranks), unnest(post_ids), unnest(authors), unnest(created), unnest(edited), unnest(fingerprints), unnest(texts),
                 unnest(datas), unnest(reply_tos), unnest(reply_users), unnest(reply_keys), unnest(repost_ofs), unnest(originals))
        p (rank, id, author, created_at, edited_at, fingerprint, text, data, reply_to, reply_user, reply_key, repost_of, original);
    INSERT INTO feedline.sweep_queue -- originals that have been deleted since the chunk was prepared
    SELECT rank FROM feedline.posts WHERE rank = ANY (array_remove(originals, 0)) AND deleted IS NOT NULL ON CONFLICT DO NOTHING;
    PERFORM feedline.import_end(pos, 7, ids, given, keys, ARRAY(SELECT keys[author] FROM unnest(authors) author));
    RETURN pos;
END $$;
