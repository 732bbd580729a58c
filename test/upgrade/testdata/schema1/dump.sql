SET statement_timeout = 0;
SET lock_timeout = 0;
SET idle_in_transaction_session_timeout = 0;
SET client_encoding = 'UTF8';
SET standard_conforming_strings = on;
SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
SET xmloption = content;
SET client_min_messages = warning;
SET row_security = off;
CREATE SCHEMA feedline;
CREATE TYPE feedline.outcome AS (
	head bigint,
	refusal text,
	rank bigint,
	created_at timestamp with time zone
);
CREATE TYPE feedline.request AS (
	op text,
	relation text,
	id text,
	actor text,
	actor_partition integer,
	target text,
	target_partition integer,
	set_text boolean,
	text text,
	set_data boolean,
	data text,
	created_at timestamp with time zone,
	history boolean,
	reply_to text,
	repost_of text,
	fingerprint bigint
);
CREATE FUNCTION feedline.micros(t timestamp with time zone) RETURNS bigint
    LANGUAGE sql STABLE
    RETURN ((EXTRACT(epoch FROM t) * (1000000)::numeric))::bigint;
CREATE FUNCTION feedline.after(head bigint) RETURNS bigint
    LANGUAGE sql
    RETURN GREATEST((head + 1), feedline.micros(clock_timestamp()));
CREATE FUNCTION feedline.bury(ranks bigint[], deleted_at bigint) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    UPDATE feedline.posts
    SET deleted = deleted_at, pulled = false, position = NULL, author = NULL, author_id = NULL, created_at = NULL,
        fingerprint = NULL, edited_at = NULL, reply_author = NULL, original = NULL, reply_to = NULL, repost_of = NULL,
        text = NULL, data = NULL
    WHERE rank = ANY (ranks);
END $$;
SET default_tablespace = '';
SET default_table_access_method = heap;
CREATE TABLE feedline.changes (
    "position" bigint NOT NULL,
    user_key bigint DEFAULT 0 NOT NULL,
    rank bigint DEFAULT 0 NOT NULL,
    logged_at timestamp with time zone DEFAULT clock_timestamp() NOT NULL,
    kind smallint NOT NULL,
    reposted boolean DEFAULT false NOT NULL,
    user_id text DEFAULT ''::text NOT NULL
);
CREATE FUNCTION feedline.changes_from(first bigint, n integer) RETURNS SETOF feedline.changes
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM feedline.changes WHERE position >= first ORDER BY position LIMIT n;
END $$;
CREATE FUNCTION feedline.create_post(head bigint, r feedline.request, pull_threshold integer) RETURNS feedline.outcome
    LANGUAGE plpgsql
    AS $$
DECLARE
    p      feedline.posts;
    parent feedline.posts;
    field  text := CASE WHEN r.reply_to IS NULL THEN 'repost_of' ELSE 'reply_to' END;
    u      record;
BEGIN
    SELECT * INTO p FROM feedline.posts WHERE id = r.id;
    IF FOUND THEN
        RETURN (head, CASE WHEN feedline.gone(p) THEN 'gone'
                           WHEN p.fingerprint <> r.fingerprint THEN 'conflict'
                           WHEN p.created_at <> r.created_at THEN 'redated' END,
                p.rank, NULL::timestamptz);
    END IF;
    IF coalesce(r.reply_to, r.repost_of) IS NOT NULL THEN
        SELECT * INTO parent FROM feedline.posts WHERE id = coalesce(r.reply_to, r.repost_of);
        IF NOT FOUND THEN RETURN feedline.refuse(head, 'unknown ' || field); END IF;
        IF feedline.gone(parent) THEN RETURN feedline.refuse(head, 'gone ' || field); END IF;
        IF r.reply_to IS NOT NULL THEN
            p.reply_author := parent.author;
        ELSE
            p.original := coalesce(parent.original, parent.rank);
            p.repost_of := coalesce(parent.repost_of, parent.id);
        END IF;
    END IF;
    u := feedline.ensure_user(head, r.actor, r.actor_partition);
    p.pulled := EXISTS (SELECT FROM feedline.follows WHERE target = u.user_key ORDER BY actor OFFSET pull_threshold - 1);
    p.created_at := coalesce(r.created_at, clock_timestamp());
    head := feedline.after(u.head);
    p.rank := CASE WHEN r.history THEN least(feedline.free_rank(feedline.micros(r.created_at)), head) ELSE head END;
    INSERT INTO feedline.posts (rank, position, author, author_id, id, created_at, fingerprint, pulled,
                                text, data, reply_to, reply_author, repost_of, original)
    VALUES (p.rank, head, u.user_key, r.actor, r.id, p.created_at, r.fingerprint, p.pulled,
            r.text, r.data, r.reply_to, p.reply_author, p.repost_of, p.original);
    INSERT INTO feedline.changes (position, kind, user_key, user_id, rank)
    VALUES (head, CASE WHEN p.pulled THEN 2 ELSE 1 END, u.user_key, r.actor, p.rank);
    RETURN (head, NULL::text, p.rank, p.created_at);
END $$;
CREATE FUNCTION feedline.delete_post(head bigint, r feedline.request) RETURNS feedline.outcome
    LANGUAGE plpgsql
    AS $$
DECLARE p feedline.posts;
BEGIN
    SELECT * INTO p FROM feedline.posts WHERE id = r.id AND deleted IS NULL;
    IF FOUND THEN
        head := feedline.log_revision(head, 4, p);
        PERFORM feedline.bury(ARRAY[p.rank], head);
    END IF;
    RETURN feedline.done(head);
END $$;
CREATE FUNCTION feedline.deleted_since(authors bigint[], since bigint) RETURNS bigint[]
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN ARRAY(SELECT rank FROM feedline.changes WHERE position > since AND kind = 4 AND user_key = ANY (authors));
END $$;
CREATE FUNCTION feedline.done(head bigint, rank bigint DEFAULT NULL::bigint) RETURNS feedline.outcome
    LANGUAGE sql IMMUTABLE
    RETURN ROW(head, NULL::text, rank, NULL::timestamp with time zone)::feedline.outcome;
CREATE FUNCTION feedline.edit_post(head bigint, r feedline.request) RETURNS feedline.outcome
    LANGUAGE plpgsql
    AS $$
DECLARE p feedline.posts;
BEGIN
    SELECT * INTO p FROM feedline.posts WHERE id = r.id;
    IF NOT FOUND THEN RETURN feedline.refuse(head, 'unknown'); END IF;
    IF feedline.gone(p) THEN RETURN feedline.refuse(head, 'gone'); END IF;
    IF p.original IS NOT NULL AND r.text IS NOT NULL THEN RETURN feedline.refuse(head, 'repost text'); END IF;
    IF NOT r.set_text THEN r.text := p.text; END IF;
    IF NOT r.set_data THEN r.data := p.data; END IF;
    IF p.edited_at IS NULL OR (r.text, r.data) IS DISTINCT FROM (p.text, p.data) THEN -- a retry changes nothing
        UPDATE feedline.posts SET text = r.text, data = r.data, edited_at = clock_timestamp() WHERE rank = p.rank;
        head := feedline.log_revision(head, 3, p);
    END IF;
    RETURN feedline.done(head, p.rank);
END $$;
CREATE FUNCTION feedline.ensure_user(INOUT head bigint, user_id text, partition integer, OUT user_key bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
BEGIN
    SELECT key INTO user_key FROM feedline.users WHERE id = user_id;
    IF NOT FOUND THEN
        user_key := nextval('feedline.user_numbers') * 64 + partition;
        INSERT INTO feedline.users VALUES (user_key, user_id);
        head := feedline.log(head, 5, user_key, user_id);
    END IF;
END $$;
CREATE FUNCTION feedline.erase_user(head bigint, r feedline.request) RETURNS feedline.outcome
    LANGUAGE plpgsql
    AS $$
DECLARE k bigint;
BEGIN
    DELETE FROM feedline.readers WHERE id = r.actor;
    DELETE FROM feedline.users WHERE id = r.actor RETURNING key INTO k;
    IF FOUND THEN
        head := feedline.log(head, 6, k, r.actor);
        INSERT INTO feedline.erasures VALUES (k, head);
    END IF;
    RETURN feedline.done(head);
END $$;
CREATE FUNCTION feedline.followers(authors bigint[], partitions bigint) RETURNS TABLE(author bigint, ids text)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT a.key, (
        SELECT string_agg((SELECT id FROM feedline.users WHERE key = f.actor), E'\n') FROM feedline.follows f
        WHERE f.target = a.key AND (partitions >> (f.actor & 63)::int) & 1 = 1)
    FROM unnest(authors) a (key);
END $$;
CREATE FUNCTION feedline.forgotten_since(authors bigint[], since bigint) RETURNS bigint
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN greatest(0, (SELECT pruned FROM feedline.clock WHERE pruned > since),
        (SELECT max(position) FROM feedline.changes WHERE position > since AND kind = 6 AND user_key = ANY (authors)));
END $$;
CREATE FUNCTION feedline.free_rank(wanted bigint) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE
    taken bigint := greatest(wanted, 1) - 1;
    free  bigint := taken + 1;
    step  bigint := 1;
    mid   bigint;
BEGIN
    WHILE EXISTS (SELECT FROM feedline.posts WHERE rank = free) LOOP
        taken := free; free := free + step; step := step * 2;
    END LOOP;
    WHILE free - taken > 1 LOOP
        mid := (taken + free) / 2;
        IF EXISTS (SELECT FROM feedline.posts WHERE rank = mid) THEN taken := mid; ELSE free := mid; END IF;
    END LOOP;
    RETURN free;
END $$;
CREATE TABLE feedline.posts (
    rank bigint NOT NULL,
    "position" bigint,
    author bigint,
    created_at timestamp with time zone,
    fingerprint bigint,
    edited_at timestamp with time zone,
    deleted bigint,
    reply_author bigint,
    original bigint,
    pulled boolean DEFAULT false NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C",
    author_id text,
    reply_to text,
    repost_of text,
    text text,
    data text
);
CREATE FUNCTION feedline.gone(p feedline.posts) RETURNS boolean
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM feedline.users WHERE key = p.author)
        OR (p.original IS NOT NULL AND NOT EXISTS (
            SELECT FROM feedline.posts o JOIN feedline.users u ON u.key = o.author WHERE o.rank = p.original));
END $$;
CREATE FUNCTION feedline.import_begin(since bigint, ids text[], INOUT keys bigint[], partitions integer[], OUT head bigint, OUT drift bigint) RETURNS record
    LANGUAGE plpgsql
    AS $$
DECLARE stale boolean;
BEGIN
    SELECT position, pruned > since INTO head, stale FROM feedline.clock FOR UPDATE;
    SELECT count(*), stale OR count(*) FILTER (WHERE kind IN (6, 8, 9)) > 0 INTO drift, stale
    FROM feedline.changes WHERE position > since;
    IF stale THEN drift := 1::bigint << 53; END IF;
    keys := ARRAY(
        SELECT CASE WHEN c.key <> 0 AND NOT stale THEN c.key ELSE coalesce(
            (SELECT u.key FROM feedline.users u WHERE u.id = c.id), nextval('feedline.user_numbers') * 64 + c.partition) END
        FROM unnest(ids, keys, partitions) c (id, key, partition));
END $$;
CREATE FUNCTION feedline.import_end(pos bigint, kind integer, ids text[], given bigint[], keys bigint[]) RETURNS void
    LANGUAGE plpgsql
    AS $$
BEGIN
    INSERT INTO feedline.users SELECT key, id FROM unnest(ids, given, keys) c (id, was, key) WHERE key <> was ON CONFLICT DO NOTHING;
    INSERT INTO feedline.changes (position, kind) VALUES (pos, kind);
    UPDATE feedline.clock SET position = pos, imported = pos;
END $$;
CREATE FUNCTION feedline.import_find_posts(ids text[]) RETURNS SETOF feedline.posts
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM feedline.posts WHERE id = ANY (ids);
END $$;
CREATE FUNCTION feedline.import_find_ranks(wanted bigint[]) RETURNS TABLE(taken bigint, free bigint)
    LANGUAGE plpgsql
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT rank, feedline.free_rank(rank)
    FROM (SELECT rank, lag(rank) OVER (ORDER BY rank) AS previous FROM feedline.posts WHERE rank = ANY (wanted)) p
    WHERE previous IS DISTINCT FROM rank - 1;
END $$;
CREATE FUNCTION feedline.import_find_users(ids text[], counted text) RETURNS TABLE(id text, key bigint, held bigint)
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT u.id COLLATE "default", u.key, (SELECT count(*) FROM feedline.relations WHERE relation = counted AND actor = u.key)
    FROM feedline.users u WHERE u.id = ANY (ids);
END $$;
CREATE FUNCTION feedline.import_posts(since bigint, ids text[], given bigint[], partitions integer[], top bigint, ranks bigint[], post_ids text[], authors integer[], created timestamp with time zone[], edited timestamp with time zone[], fingerprints bigint[], texts text[], datas text[], reply_tos text[], reply_users integer[], reply_keys bigint[], repost_ofs text[], originals bigint[]) RETURNS bigint
    LANGUAGE plpgsql
    SET lock_timeout TO '8s'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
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
    PERFORM feedline.import_end(pos, 7, ids, given, keys);
    RETURN pos;
END $$;
CREATE FUNCTION feedline.import_relations(since bigint, ids text[], given bigint[], partitions integer[], rel text, actors integer[], targets integer[], spare bigint[], max_relations integer, few integer, OUT pos bigint, OUT letters text) RETURNS record
    LANGUAGE plpgsql
    SET lock_timeout TO '8s'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $_$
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
    PERFORM feedline.import_end(pos, 8, ids, given, keys);
END $_$;
CREATE FUNCTION feedline.lineage() RETURNS text
    LANGUAGE plpgsql STABLE
    AS $$
BEGIN
    RETURN left(pg_walfile_name(pg_current_wal_lsn()), 8)
        || '/' || (SELECT oid FROM pg_database WHERE datname = current_database())
        || '/' || 'feedline.clock'::regclass::oid;
END $$;
CREATE FUNCTION feedline.log(head bigint, kind integer, user_key bigint DEFAULT 0, user_id text DEFAULT ''::text, rank bigint DEFAULT 0, reposted boolean DEFAULT false) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
DECLARE pos bigint := feedline.after(head);
BEGIN
    INSERT INTO feedline.changes (position, kind, user_key, user_id, rank, reposted)
    VALUES (pos, kind, user_key, user_id, rank, reposted);
    RETURN pos;
END $$;
CREATE FUNCTION feedline.log_relation(head bigint, r feedline.request, a bigint, t bigint) RETURNS feedline.outcome
    LANGUAGE plpgsql
    AS $$
BEGIN
    head := feedline.log(head, 5, a, r.actor);
    IF r.relation = 'blocks' THEN head := feedline.log(head, 5, t, r.target); END IF;
    RETURN feedline.done(head);
END $$;
CREATE FUNCTION feedline.log_revision(head bigint, kind integer, p feedline.posts) RETURNS bigint
    LANGUAGE plpgsql
    AS $$
BEGIN
    RETURN feedline.log(head, kind, p.author, p.author_id, p.rank, EXISTS (SELECT FROM feedline.posts WHERE original = p.rank));
END $$;
CREATE FUNCTION feedline.new_generation() RETURNS text
    LANGUAGE sql
    RETURN "left"(md5((gen_random_uuid())::text), 12);
CREATE FUNCTION feedline.posts_at(ranks bigint[]) RETURNS SETOF feedline.posts
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
BEGIN
    RETURN QUERY SELECT * FROM feedline.posts WHERE rank = ANY (ranks);
END $$;
CREATE FUNCTION feedline.ranks_newer(authors bigint[], after bigint, n integer) RETURNS bigint[]
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE few int := least(n, 2 * n / greatest(cardinality(authors), 1) + 1);
BEGIN
    RETURN ARRAY(
        WITH heads AS MATERIALIZED (
            SELECT a.author, p.rank FROM unnest(authors) a (author), LATERAL (
                SELECT rank FROM feedline.posts WHERE author = a.author AND rank > after
                ORDER BY rank NULLS FIRST LIMIT few) p
            ORDER BY p.rank LIMIT n)
        SELECT rank FROM heads
        UNION ALL
        SELECT p.rank FROM (SELECT author, max(rank) AS last FROM heads WHERE few < n GROUP BY author HAVING count(*) = few) h, LATERAL (
            SELECT rank FROM feedline.posts WHERE author = h.author AND rank > h.last
               AND rank < (SELECT CASE WHEN count(*) = n THEN max(rank) ELSE 1::bigint << 53 END FROM heads)
            ORDER BY rank NULLS FIRST LIMIT n - few) p
        ORDER BY 1 LIMIT n);
END $$;
CREATE FUNCTION feedline.ranks_older(authors bigint[], before bigint, n integer) RETURNS bigint[]
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE few int := least(n, 2 * n / greatest(cardinality(authors), 1) + 1);
BEGIN
    RETURN ARRAY(
        WITH heads AS MATERIALIZED (
            SELECT a.author, p.rank FROM unnest(authors) a (author), LATERAL (
                SELECT rank FROM feedline.posts WHERE author = a.author AND rank < before
                ORDER BY rank DESC NULLS LAST LIMIT few) p
            ORDER BY p.rank DESC LIMIT n)
        SELECT rank FROM heads
        UNION ALL
        SELECT p.rank FROM (SELECT author, min(rank) AS last FROM heads WHERE few < n GROUP BY author HAVING count(*) = few) h, LATERAL (
            SELECT rank FROM feedline.posts WHERE author = h.author AND rank < h.last
               AND rank > (SELECT CASE WHEN count(*) = n THEN min(rank) ELSE 0 END FROM heads)
            ORDER BY rank DESC NULLS LAST LIMIT n - few) p
        ORDER BY 1 DESC LIMIT n);
END $$;
CREATE FUNCTION feedline.rebuild(user_id text, n integer, OUT generation text, OUT built bigint, OUT reader bigint, OUT follows bigint[], OUT hidden bigint[], OUT ranks bigint[]) RETURNS record
    LANGUAGE plpgsql STABLE
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE authors bigint[];
BEGIN
    SELECT c.generation, c.position, coalesce(u.key, 0),
           ARRAY(SELECT target FROM feedline.follows WHERE actor = u.key) || coalesce(u.key, 0),
           ARRAY(SELECT target FROM feedline.mutes WHERE actor = u.key
                 UNION ALL SELECT target FROM feedline.blocks WHERE actor = u.key
                 UNION ALL SELECT actor FROM feedline.blocks WHERE target = u.key)
    INTO generation, built, reader, follows, hidden
    FROM feedline.clock c LEFT JOIN feedline.users u ON u.id = user_id;
    authors := follows;
    IF cardinality(hidden) > 0 THEN
        authors := ARRAY(SELECT unnest(follows) EXCEPT SELECT unnest(hidden));
    END IF;
    ranks := feedline.ranks_older(authors, 1::bigint << 53, n);
END $$;
CREATE FUNCTION feedline.refuse(head bigint, refusal text) RETURNS feedline.outcome
    LANGUAGE sql IMMUTABLE
    RETURN ROW(head, refusal, NULL::bigint, NULL::timestamp with time zone)::feedline.outcome;
CREATE FUNCTION feedline.relate(head bigint, r feedline.request, max_relations integer) RETURNS feedline.outcome
    LANGUAGE plpgsql
    AS $$
DECLARE
    a bigint := (SELECT key FROM feedline.users WHERE id = r.actor);
    t bigint := (SELECT key FROM feedline.users WHERE id = r.target);
    u record;
BEGIN
    IF EXISTS (SELECT FROM feedline.relations WHERE relation = r.relation AND actor = a AND target = t) THEN
        RETURN feedline.done(head);
    ELSIF r.relation = 'follows' AND (EXISTS (SELECT FROM feedline.blocks WHERE actor = a AND target = t)
                                   OR EXISTS (SELECT FROM feedline.blocks WHERE actor = t AND target = a)) THEN
        RETURN feedline.refuse(head, 'blocked');
    ELSIF (SELECT count(*) FROM feedline.relations WHERE relation = r.relation AND actor = a) >= max_relations THEN
        -- Only at the limit is it worth leaving out erased users whose rows await the sweep.
        IF (SELECT count(*) FROM feedline.relations JOIN feedline.users ON key = target
            WHERE relation = r.relation AND actor = a) >= max_relations THEN
            RETURN feedline.refuse(head, 'limit');
        END IF;
    END IF;
    IF a IS NULL THEN u := feedline.ensure_user(head, r.actor, r.actor_partition); head := u.head; a := u.user_key; END IF;
    IF t IS NULL THEN u := feedline.ensure_user(head, r.target, r.target_partition); head := u.head; t := u.user_key; END IF;
    CASE r.relation
    WHEN 'follows' THEN INSERT INTO feedline.follows VALUES (a, t);
    WHEN 'mutes' THEN INSERT INTO feedline.mutes VALUES (a, t);
    WHEN 'blocks' THEN
        INSERT INTO feedline.blocks VALUES (a, t);
        DELETE FROM feedline.follows WHERE actor = a AND target = t;
        DELETE FROM feedline.follows WHERE actor = t AND target = a;
    END CASE;
    RETURN feedline.log_relation(head, r, a, t);
END $$;
CREATE FUNCTION feedline.renew(old text) RETURNS void
    LANGUAGE plpgsql
    AS $$
DECLARE head bigint;
BEGIN
    SELECT position INTO head FROM feedline.clock WHERE generation = old FOR UPDATE;
    IF FOUND THEN
        head := feedline.log(head, 9);
        UPDATE feedline.clock SET position = head, generation = feedline.new_generation(), lineage = feedline.lineage();
    END IF;
END $$;
CREATE FUNCTION feedline.sweep(n integer) RETURNS bigint
    LANGUAGE plpgsql
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $_$
DECLARE
    e       feedline.erasures;
    ranks   bigint[];
    shared  bigint[];
    head    bigint;
    r       bigint;
    tbl     text;
    side    text;
    gone    bigint;
    removed bigint;
BEGIN
    SELECT * INTO e FROM feedline.erasures WHERE swept IS NULL LIMIT 1 FOR UPDATE SKIP LOCKED;
    IF NOT FOUND THEN RETURN 0; END IF;
    ranks := ARRAY(SELECT rank FROM feedline.posts WHERE author = e.key LIMIT n);
    -- A stream cannot tell from the key which reposts have gone, so reposted posts are logged as
    -- deleted. Every server looks their reposts up, hence a few at a time.
    shared := ARRAY(SELECT p FROM unnest(ranks) p, LATERAL (SELECT FROM feedline.posts WHERE original = p LIMIT 1) repost LIMIT 50);
    IF cardinality(shared) > 0 THEN
        SELECT position INTO head FROM feedline.clock FOR UPDATE;
        FOREACH r IN ARRAY shared LOOP head := feedline.log(head, 4, e.key, '', r, true); END LOOP;
        UPDATE feedline.clock SET position = head;
        PERFORM feedline.bury(shared, e.position);
        RETURN cardinality(shared);
    END IF;
    PERFORM feedline.bury(ranks, e.position);
    removed := cardinality(ranks);
    FOREACH tbl IN ARRAY '{follows,mutes,blocks}'::text[] LOOP
        FOREACH side IN ARRAY '{actor,target}'::text[] LOOP
            EXECUTE format('DELETE FROM feedline.%1$I WHERE ctid = ANY (ARRAY(
                SELECT ctid FROM feedline.%1$I WHERE %2$I = $1 LIMIT $2))', tbl, side) USING e.key, n;
            GET DIAGNOSTICS gone = ROW_COUNT;
            removed := removed + gone;
        END LOOP;
    END LOOP;
    IF removed > 0 THEN RETURN removed; END IF;
    UPDATE feedline.erasures SET swept = (SELECT position FROM feedline.clock) WHERE key = e.key;
    RETURN 1;
END $_$;
CREATE FUNCTION feedline.unrelate(head bigint, r feedline.request) RETURNS feedline.outcome
    LANGUAGE plpgsql
    AS $$
DECLARE
    a bigint := (SELECT key FROM feedline.users WHERE id = r.actor);
    t bigint := (SELECT key FROM feedline.users WHERE id = r.target);
BEGIN
    CASE r.relation
    WHEN 'follows' THEN DELETE FROM feedline.follows WHERE actor = a AND target = t;
    WHEN 'mutes' THEN DELETE FROM feedline.mutes WHERE actor = a AND target = t;
    WHEN 'blocks' THEN DELETE FROM feedline.blocks WHERE actor = a AND target = t;
    END CASE;
    IF NOT FOUND THEN RETURN feedline.done(head); END IF;
    RETURN feedline.log_relation(head, r, a, t);
END $$;
CREATE FUNCTION feedline.write(requests json, pull_threshold integer, max_relations integer) RETURNS SETOF feedline.outcome
    LANGUAGE plpgsql
    SET lock_timeout TO '8s'
    SET plan_cache_mode TO 'force_generic_plan'
    SET enable_seqscan TO 'off'
    SET enable_bitmapscan TO 'off'
    SET jit TO 'off'
    AS $$
DECLARE
    first bigint;
    head  bigint;
    r     feedline.request;
    o     feedline.outcome;
BEGIN
    SELECT position INTO first FROM feedline.clock FOR UPDATE;
    head := first;
    FOR r IN SELECT * FROM json_populate_recordset(NULL::feedline.request, requests) LOOP
        o := CASE r.op
            WHEN 'create' THEN feedline.create_post(head, r, pull_threshold)
            WHEN 'edit' THEN feedline.edit_post(head, r)
            WHEN 'delete' THEN feedline.delete_post(head, r)
            WHEN 'relate' THEN feedline.relate(head, r, max_relations)
            WHEN 'unrelate' THEN feedline.unrelate(head, r)
            WHEN 'erase' THEN feedline.erase_user(head, r)
        END;
        head := o.head;
        RETURN NEXT o;
    END LOOP;
    IF head > first THEN UPDATE feedline.clock SET position = head; END IF;
END $$;
CREATE TABLE feedline.blocks (
    actor bigint NOT NULL,
    target bigint NOT NULL
);
CREATE TABLE feedline.clock (
    "position" bigint NOT NULL,
    pruned bigint NOT NULL,
    imported bigint DEFAULT 0 NOT NULL,
    generation text NOT NULL,
    lineage text NOT NULL
)
WITH (fillfactor='10');
CREATE TABLE feedline.consumers (
    name text NOT NULL,
    generation text NOT NULL,
    "position" bigint NOT NULL,
    holder text NOT NULL,
    held_until timestamp with time zone NOT NULL
);
CREATE TABLE feedline.erasures (
    key bigint NOT NULL,
    "position" bigint NOT NULL,
    swept bigint
);
CREATE TABLE feedline.follows (
    actor bigint NOT NULL,
    target bigint NOT NULL
);
CREATE TABLE feedline.migrations (
    id integer NOT NULL,
    version_id bigint NOT NULL,
    is_applied boolean NOT NULL,
    tstamp timestamp without time zone DEFAULT now() NOT NULL
);
ALTER TABLE feedline.migrations ALTER COLUMN id ADD GENERATED BY DEFAULT AS IDENTITY (
    SEQUENCE NAME feedline.migrations_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE feedline.mutes (
    actor bigint NOT NULL,
    target bigint NOT NULL
);
CREATE TABLE feedline.readers (
    id text NOT NULL COLLATE pg_catalog."C",
    marker_rank bigint,
    marker_seen bigint,
    active_at timestamp with time zone
)
WITH (fillfactor='80');
CREATE VIEW feedline.relations AS
 SELECT 'follows'::text AS relation,
    follows.actor,
    follows.target
   FROM feedline.follows
UNION ALL
 SELECT 'mutes'::text AS relation,
    mutes.actor,
    mutes.target
   FROM feedline.mutes
UNION ALL
 SELECT 'blocks'::text AS relation,
    blocks.actor,
    blocks.target
   FROM feedline.blocks;
CREATE SEQUENCE feedline.user_numbers
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1;
CREATE TABLE feedline.users (
    key bigint NOT NULL,
    id text NOT NULL COLLATE pg_catalog."C"
);
CREATE TABLE feedline.workers (
    id text NOT NULL,
    seen_at timestamp with time zone NOT NULL
);
INSERT INTO feedline.blocks VALUES
	(512, 104);
INSERT INTO feedline.changes VALUES
	(1799080388367128, 104, 0, '2027-01-04 16:33:08.367274+00', 5, false, 'ada'),
	(1799080388367492, 128, 0, '2027-01-04 16:33:08.367498+00', 5, false, 'bob'),
	(1799080388367750, 104, 0, '2027-01-04 16:33:08.367757+00', 5, false, 'ada'),
	(1799080388378208, 195, 0, '2027-01-04 16:33:08.378223+00', 5, false, 'cy'),
	(1799080388378260, 104, 0, '2027-01-04 16:33:08.378262+00', 5, false, 'ada'),
	(1799080388387106, 276, 0, '2027-01-04 16:33:08.387121+00', 5, false, 'star'),
	(1799080388387157, 104, 0, '2027-01-04 16:33:08.38716+00', 5, false, 'ada'),
	(1799080388396520, 128, 0, '2027-01-04 16:33:08.396536+00', 5, false, 'bob'),
	(1799080388406185, 128, 0, '2027-01-04 16:33:08.406203+00', 5, false, 'bob'),
	(1799080388415346, 195, 0, '2027-01-04 16:33:08.415362+00', 5, false, 'cy'),
	(1799080388424972, 195, 0, '2027-01-04 16:33:08.424986+00', 5, false, 'cy'),
	(1799080388434374, 383, 0, '2027-01-04 16:33:08.43439+00', 5, false, 'swept'),
	(1799080388434429, 195, 0, '2027-01-04 16:33:08.434432+00', 5, false, 'cy'),
	(1799080388443446, 442, 0, '2027-01-04 16:33:08.443462+00', 5, false, 'unswept'),
	(1799080388443500, 195, 0, '2027-01-04 16:33:08.443502+00', 5, false, 'cy'),
	(1799080388452759, 442, 0, '2027-01-04 16:33:08.452777+00', 5, false, 'unswept'),
	(1799080388462159, 464, 0, '2027-01-04 16:33:08.462176+00', 5, false, 'Zoë/1'),
	(1799080388462218, 464, 0, '2027-01-04 16:33:08.462221+00', 5, false, 'Zoë/1'),
	(1799080388471744, 128, 0, '2027-01-04 16:33:08.471761+00', 5, false, 'bob'),
	(1799080388481271, 512, 0, '2027-01-04 16:33:08.481285+00', 5, false, 'troll'),
	(1799080388481721, 512, 0, '2027-01-04 16:33:08.481727+00', 5, false, 'troll'),
	(1799080388481774, 104, 0, '2027-01-04 16:33:08.481776+00', 5, false, 'ada'),
	(1799080388491857, 104, 1799080388491857, '2027-01-04 16:33:08.492212+00', 2, false, 'ada'),
	(1799080388502114, 128, 1799080388502114, '2027-01-04 16:33:08.502191+00', 1, false, 'bob'),
	(1799080388511583, 195, 1799080388511583, '2027-01-04 16:33:08.511641+00', 1, false, 'cy'),
	(1799080388520933, 276, 1799080388520933, '2027-01-04 16:33:08.521012+00', 2, false, 'star'),
	(1799080388530415, 512, 1799080388530415, '2027-01-04 16:33:08.530508+00', 1, false, 'troll'),
	(1799080388539779, 383, 1799080388539779, '2027-01-04 16:33:08.539837+00', 1, false, 'swept'),
	(1799080388549057, 442, 1799080388549057, '2027-01-04 16:33:08.549124+00', 1, false, 'unswept'),
	(1799080388558349, 104, 1799080388558349, '2027-01-04 16:33:08.558415+00', 2, false, 'ada'),
	(1799080388567486, 128, 1799080388567486, '2027-01-04 16:33:08.567549+00', 1, false, 'bob'),
	(1799080388576504, 195, 1799080388576504, '2027-01-04 16:33:08.57657+00', 1, false, 'cy'),
	(1799080388586287, 276, 1799080388586287, '2027-01-04 16:33:08.586363+00', 2, false, 'star'),
	(1799080388595343, 512, 1799080388595343, '2027-01-04 16:33:08.595402+00', 1, false, 'troll'),
	(1799080388604708, 383, 1799080388604708, '2027-01-04 16:33:08.604778+00', 1, false, 'swept'),
	(1799080388613842, 442, 1799080388613842, '2027-01-04 16:33:08.613903+00', 1, false, 'unswept'),
	(1799080388710678, 104, 1799080388710678, '2027-01-04 16:33:08.710745+00', 2, false, 'ada'),
	(1799080388719485, 128, 1799080388719485, '2027-01-04 16:33:08.719552+00', 1, false, 'bob'),
	(1799080388728578, 195, 1799080388728578, '2027-01-04 16:33:08.728646+00', 1, false, 'cy'),
	(1799080388737160, 276, 1799080388737160, '2027-01-04 16:33:08.737226+00', 2, false, 'star'),
	(1799080388746245, 512, 1799080388746245, '2027-01-04 16:33:08.746308+00', 1, false, 'troll'),
	(1799080388755795, 383, 1799080388755795, '2027-01-04 16:33:08.755862+00', 1, false, 'swept'),
	(1799080388764553, 442, 1799080388764553, '2027-01-04 16:33:08.764611+00', 1, false, 'unswept'),
	(1799080388773444, 464, 1799080388773444, '2027-01-04 16:33:08.773511+00', 1, false, 'Zoë/1'),
	(1799080388782114, 128, 1577836800000000, '2027-01-04 16:33:08.782595+00', 1, false, 'bob'),
	(1799080388792073, 128, 1799080388792073, '2027-01-04 16:33:08.792125+00', 1, false, 'bob'),
	(1799080388801034, 195, 1799080388801034, '2027-01-04 16:33:08.801092+00', 1, false, 'cy'),
	(1799080388809588, 195, 1799080388809588, '2027-01-04 16:33:08.809732+00', 1, false, 'cy'),
	(1799080388818746, 128, 1799080388818746, '2027-01-04 16:33:08.818801+00', 1, false, 'bob'),
	(1799080388827568, 128, 1799080388827568, '2027-01-04 16:33:08.827637+00', 1, false, 'bob'),
	(1799080388836622, 128, 1799080388836622, '2027-01-04 16:33:08.836682+00', 1, false, 'bob'),
	(1799080388846394, 128, 1799080388502114, '2027-01-04 16:33:08.846412+00', 3, false, 'bob'),
	(1799080388855084, 512, 1799080388595343, '2027-01-04 16:33:08.855103+00', 4, true, 'troll'),
	(1799080388863664, 104, 1799080388558349, '2027-01-04 16:33:08.863683+00', 4, false, 'ada'),
	(1799080388905002, 0, 0, '2027-01-04 16:33:08.905869+00', 8, false, ''),
	(1799080388918414, 383, 0, '2027-01-04 16:33:08.918431+00', 6, false, 'swept'),
	(1799080389343119, 383, 1799080388604708, '2027-01-04 16:33:09.343273+00', 4, true, ''),
	(1799080389520129, 442, 0, '2027-01-04 16:33:09.520146+00', 6, false, 'unswept');
INSERT INTO feedline.clock VALUES
	(1799080389520129, 1799080388320694, 1799080388905002, 'cdfa4739e538', '00000001/16384/16393');
INSERT INTO feedline.erasures VALUES
	(383, 1799080388918414, 1799080389343119),
	(442, 1799080389520129, NULL);
INSERT INTO feedline.follows VALUES
	(104, 128),
	(104, 195),
	(104, 276),
	(128, 104),
	(128, 276),
	(195, 276),
	(195, 104),
	(195, 442),
	(442, 128),
	(464, 104),
	(583, 276),
	(701, 276),
	(747, 276),
	(776, 276),
	(862, 276),
	(932, 276),
	(1010, 276),
	(1059, 276),
	(1141, 276),
	(1186, 276),
	(1268, 276),
	(1294, 276),
	(1368, 276),
	(1467, 276),
	(1517, 276),
	(1559, 276),
	(1601, 276),
	(1680, 276),
	(1734, 276),
	(1825, 276),
	(1911, 276),
	(1933, 276),
	(2011, 276),
	(2104, 276),
	(2158, 276),
	(2196, 276),
	(2242, 276),
	(2323, 276),
	(2373, 276),
	(2464, 276),
	(2550, 276),
	(2572, 276),
	(2650, 276),
	(2745, 276),
	(2799, 276),
	(2837, 276),
	(2883, 276),
	(2962, 276),
	(3012, 276),
	(3111, 276),
	(3185, 276),
	(3211, 276),
	(3293, 276),
	(3390, 276),
	(3432, 276),
	(3474, 276),
	(3524, 276),
	(3605, 276),
	(3651, 276),
	(3750, 276),
	(3824, 276),
	(3850, 276),
	(3932, 276),
	(4031, 276),
	(4073, 276),
	(4115, 276),
	(4165, 276),
	(4244, 276),
	(4290, 276),
	(4389, 276),
	(4467, 276),
	(4489, 276),
	(4575, 276),
	(4668, 276),
	(4714, 276),
	(4752, 276),
	(4806, 276),
	(4887, 276),
	(4929, 276),
	(5028, 276),
	(5106, 276),
	(5128, 276),
	(5214, 276),
	(5309, 276),
	(5355, 276),
	(5393, 276),
	(5447, 276),
	(5526, 276),
	(5568, 276),
	(5675, 276),
	(5757, 276),
	(5767, 276),
	(5841, 276),
	(5938, 276),
	(5988, 276),
	(6046, 276),
	(6088, 276),
	(6169, 276),
	(6223, 276),
	(6314, 276),
	(6396, 276),
	(6406, 276),
	(6480, 276),
	(6579, 276),
	(6629, 276),
	(6687, 276),
	(6729, 276),
	(6808, 276),
	(6862, 276),
	(6929, 276),
	(6983, 276),
	(7101, 276),
	(7147, 276),
	(7176, 276),
	(7262, 276),
	(7332, 276),
	(7410, 276),
	(7459, 276),
	(7541, 276),
	(7568, 276),
	(7622, 276),
	(7740, 276),
	(7786, 276),
	(7817, 276),
	(7903, 276),
	(7973, 276),
	(8051, 276),
	(8098, 276),
	(8180, 276),
	(8211, 276),
	(8261, 276),
	(8383, 276),
	(8425, 276),
	(8458, 276),
	(8540, 276),
	(8614, 276),
	(8688, 276),
	(8737, 276),
	(8823, 276),
	(8850, 276),
	(8900, 276),
	(9022, 276),
	(9064, 276),
	(9099, 276),
	(9181, 276),
	(9255, 276),
	(9329, 276),
	(9376, 276),
	(9462, 276),
	(9493, 276),
	(9539, 276),
	(9657, 276),
	(9711, 276),
	(9740, 276),
	(9818, 276),
	(9888, 276),
	(9974, 276),
	(10023, 276),
	(10097, 276),
	(10132, 276),
	(10178, 276),
	(10296, 276),
	(10350, 276),
	(10381, 276),
	(10459, 276),
	(10529, 276),
	(10615, 276),
	(10662, 276),
	(10736, 276),
	(10775, 276),
	(10817, 276),
	(10939, 276),
	(10989, 276),
	(11022, 276),
	(11096, 276),
	(11170, 276),
	(11252, 276),
	(11301, 276),
	(11379, 276),
	(11414, 276),
	(11456, 276),
	(11578, 276),
	(11628, 276),
	(11663, 276),
	(11737, 276),
	(11811, 276),
	(11893, 276),
	(11940, 276),
	(12018, 276),
	(12057, 276),
	(12111, 276),
	(12213, 276),
	(12259, 276),
	(12288, 276),
	(12374, 276),
	(12460, 276),
	(12538, 276),
	(12587, 276),
	(12669, 276),
	(12696, 276),
	(12750, 276),
	(12852, 276),
	(12898, 276),
	(12929, 276),
	(13015, 276),
	(13101, 276),
	(13179, 276),
	(13226, 276),
	(13308, 276),
	(13320, 276),
	(13406, 276);
INSERT INTO feedline.migrations VALUES
	(1, 0, true, '2027-01-04 16:33:08.292871'),
	(2, 1, true, '2027-01-04 16:33:08.296786');
INSERT INTO feedline.mutes VALUES
	(128, 195);
INSERT INTO feedline.posts VALUES
	(1799080388491857, 1799080388491857, 104, '2027-01-04 16:33:08.491817+00', -5965768890943736479, NULL, NULL, NULL, NULL, true, 'ada-1', 'ada', NULL, NULL, 'post 1', NULL),
	(1799080388511583, 1799080388511583, 195, '2027-01-04 16:33:08.51158+00', 3193421993065033026, NULL, NULL, NULL, NULL, false, 'cy-1', 'cy', NULL, NULL, 'post 1', NULL),
	(1799080388520933, 1799080388520933, 276, '2027-01-04 16:33:08.520929+00', -8653325819826117958, NULL, NULL, NULL, NULL, true, 'star-1', 'star', NULL, NULL, 'post 1', NULL),
	(1799080388530415, 1799080388530415, 512, '2027-01-04 16:33:08.530411+00', 1363871775403788868, NULL, NULL, NULL, NULL, false, 'troll-1', 'troll', NULL, NULL, 'post 1', NULL),
	(1799080388549057, 1799080388549057, 442, '2027-01-04 16:33:08.549052+00', -6595974241950943763, NULL, NULL, NULL, NULL, false, 'unswept-1', 'unswept', NULL, NULL, 'post 1', NULL),
	(1799080388567486, 1799080388567486, 128, '2027-01-04 16:33:08.567483+00', 2025295448283250929, NULL, NULL, NULL, NULL, false, 'bob-2', 'bob', NULL, NULL, 'post 2', NULL),
	(1799080388576504, 1799080388576504, 195, '2027-01-04 16:33:08.5765+00', -5589568207273297502, NULL, NULL, NULL, NULL, false, 'cy-2', 'cy', NULL, NULL, 'post 2', NULL),
	(1799080388586287, 1799080388586287, 276, '2027-01-04 16:33:08.586282+00', -1676805657263956770, NULL, NULL, NULL, NULL, true, 'star-2', 'star', NULL, NULL, 'post 2', NULL),
	(1799080388613842, 1799080388613842, 442, '2027-01-04 16:33:08.613838+00', -8837507437100308399, NULL, NULL, NULL, NULL, false, 'unswept-2', 'unswept', NULL, NULL, 'post 2', NULL),
	(1799080388710678, 1799080388710678, 104, '2027-01-04 16:33:08.710673+00', 3007630554820933026, NULL, NULL, NULL, NULL, true, 'ada-3', 'ada', NULL, NULL, 'post 3', NULL),
	(1799080388719485, 1799080388719485, 128, '2027-01-04 16:33:08.719481+00', -2561988305440928998, NULL, NULL, NULL, NULL, false, 'bob-3', 'bob', NULL, NULL, 'post 3', NULL),
	(1799080388728578, 1799080388728578, 195, '2027-01-04 16:33:08.728573+00', 2651194532452078010, NULL, NULL, NULL, NULL, false, 'cy-3', 'cy', NULL, NULL, 'post 3', NULL),
	(1799080388737160, 1799080388737160, 276, '2027-01-04 16:33:08.737156+00', -5097112204750769149, NULL, NULL, NULL, NULL, true, 'star-3', 'star', NULL, NULL, 'post 3', NULL),
	(1799080388746245, 1799080388746245, 512, '2027-01-04 16:33:08.746241+00', 2675825969002778363, NULL, NULL, NULL, NULL, false, 'troll-3', 'troll', NULL, NULL, 'post 3', NULL),
	(1799080388764553, 1799080388764553, 442, '2027-01-04 16:33:08.76455+00', -148632905714175646, NULL, NULL, NULL, NULL, false, 'unswept-3', 'unswept', NULL, NULL, 'post 3', NULL),
	(1799080388773444, 1799080388773444, 464, '2027-01-04 16:33:08.77344+00', 4041927118573122452, NULL, NULL, NULL, NULL, false, 'rich', 'Zoë/1', NULL, NULL, 'two
lines <b>🦊', '{"big":9007199254740993,"nul":"\u0000"}'),
	(1577836800000000, 1799080388782114, 128, '2020-01-01 00:00:00+00', -3552964884948730523, NULL, NULL, NULL, NULL, false, 'old', 'bob', NULL, NULL, NULL, NULL),
	(1799080388792073, 1799080388792073, 128, '2027-01-04 16:33:08.792069+00', 5807054296471529073, NULL, NULL, 104, NULL, false, 'reply', 'bob', 'ada-1', NULL, 'a reply', NULL),
	(1799080388801034, 1799080388801034, 195, '2027-01-04 16:33:08.80103+00', 9129795716306439366, NULL, NULL, 383, NULL, false, 'reply-to-erased', 'cy', 'swept-1', NULL, 'a reply', NULL),
	(1799080388809588, 1799080388809588, 195, '2027-01-04 16:33:08.809584+00', -5689395696664144540, NULL, NULL, NULL, 1799080388773444, false, 'repost', 'cy', NULL, 'rich', NULL, '{"note":"stays"}'),
	(1799080388818746, 1799080388818746, 128, '2027-01-04 16:33:08.818742+00', -47645182282726631, NULL, NULL, NULL, 1799080388530415, false, 'repost-of-blocker', 'bob', NULL, 'troll-1', NULL, NULL),
	(1799080388827568, 1799080388827568, 128, '2027-01-04 16:33:08.827564+00', -640778913911641383, NULL, NULL, NULL, 1799080388595343, false, 'repost-of-deleted', 'bob', NULL, 'troll-2', NULL, '{"note":"must go"}'),
	(1799080388836622, 1799080388836622, 128, '2027-01-04 16:33:08.836618+00', 6036350887739429070, NULL, NULL, NULL, 1799080388604708, false, 'repost-of-erased', 'bob', NULL, 'swept-2', NULL, '{"note":"must go"}'),
	(1799080388502114, 1799080388502114, 128, '2027-01-04 16:33:08.50211+00', 8242419749406775408, '2027-01-04 16:33:08.846209+00', NULL, NULL, NULL, false, 'bob-1', 'bob', NULL, NULL, 'edited', NULL),
	(1799080388595343, NULL, NULL, NULL, NULL, NULL, 1799080388855084, NULL, NULL, false, 'troll-2', NULL, NULL, NULL, NULL, NULL),
	(1799080388558349, NULL, NULL, NULL, NULL, NULL, 1799080388863664, NULL, NULL, false, 'ada-2', NULL, NULL, NULL, NULL, NULL),
	(1799080388604708, NULL, NULL, NULL, NULL, NULL, 1799080388918414, NULL, NULL, false, 'swept-2', NULL, NULL, NULL, NULL, NULL),
	(1799080388539779, NULL, NULL, NULL, NULL, NULL, 1799080388918414, NULL, NULL, false, 'swept-1', NULL, NULL, NULL, NULL, NULL),
	(1799080388755795, NULL, NULL, NULL, NULL, NULL, 1799080388918414, NULL, NULL, false, 'swept-3', NULL, NULL, NULL, NULL, NULL);
INSERT INTO feedline.readers VALUES
	('only-reads', 1799080388613842, 1799080388613842, NULL),
	('Zoë/1', NULL, NULL, '2027-01-04 16:33:09.355482+00'),
	('ada', 1799080388586287, 1799080388613842, '2027-01-04 16:33:09.355482+00'),
	('bob', NULL, NULL, '2027-01-04 16:33:09.355482+00'),
	('cy', 1799080388613842, 1799080388613842, '2027-01-04 16:33:09.355482+00'),
	('troll', NULL, NULL, '2027-01-04 16:33:09.355482+00');
INSERT INTO feedline.users VALUES
	(104, 'ada'),
	(128, 'bob'),
	(195, 'cy'),
	(276, 'star'),
	(464, 'Zoë/1'),
	(512, 'troll'),
	(583, 'fan1'),
	(701, 'fan2'),
	(747, 'fan3'),
	(776, 'fan4'),
	(862, 'fan5'),
	(932, 'fan6'),
	(1010, 'fan7'),
	(1059, 'fan8'),
	(1141, 'fan9'),
	(1186, 'fan10'),
	(1268, 'fan11'),
	(1294, 'fan12'),
	(1368, 'fan13'),
	(1467, 'fan14'),
	(1517, 'fan15'),
	(1559, 'fan16'),
	(1601, 'fan17'),
	(1680, 'fan18'),
	(1734, 'fan19'),
	(1825, 'fan20'),
	(1911, 'fan21'),
	(1933, 'fan22'),
	(2011, 'fan23'),
	(2104, 'fan24'),
	(2158, 'fan25'),
	(2196, 'fan26'),
	(2242, 'fan27'),
	(2323, 'fan28'),
	(2373, 'fan29'),
	(2464, 'fan30'),
	(2550, 'fan31'),
	(2572, 'fan32'),
	(2650, 'fan33'),
	(2745, 'fan34'),
	(2799, 'fan35'),
	(2837, 'fan36'),
	(2883, 'fan37'),
	(2962, 'fan38'),
	(3012, 'fan39'),
	(3111, 'fan40'),
	(3185, 'fan41'),
	(3211, 'fan42'),
	(3293, 'fan43'),
	(3390, 'fan44'),
	(3432, 'fan45'),
	(3474, 'fan46'),
	(3524, 'fan47'),
	(3605, 'fan48'),
	(3651, 'fan49'),
	(3750, 'fan50'),
	(3824, 'fan51'),
	(3850, 'fan52'),
	(3932, 'fan53'),
	(4031, 'fan54'),
	(4073, 'fan55'),
	(4115, 'fan56'),
	(4165, 'fan57'),
	(4244, 'fan58'),
	(4290, 'fan59'),
	(4389, 'fan60'),
	(4467, 'fan61'),
	(4489, 'fan62'),
	(4575, 'fan63'),
	(4668, 'fan64'),
	(4714, 'fan65'),
	(4752, 'fan66'),
	(4806, 'fan67'),
	(4887, 'fan68'),
	(4929, 'fan69'),
	(5028, 'fan70'),
	(5106, 'fan71'),
	(5128, 'fan72'),
	(5214, 'fan73'),
	(5309, 'fan74'),
	(5355, 'fan75'),
	(5393, 'fan76'),
	(5447, 'fan77'),
	(5526, 'fan78'),
	(5568, 'fan79'),
	(5675, 'fan80'),
	(5757, 'fan81'),
	(5767, 'fan82'),
	(5841, 'fan83'),
	(5938, 'fan84'),
	(5988, 'fan85'),
	(6046, 'fan86'),
	(6088, 'fan87'),
	(6169, 'fan88'),
	(6223, 'fan89'),
	(6314, 'fan90'),
	(6396, 'fan91'),
	(6406, 'fan92'),
	(6480, 'fan93'),
	(6579, 'fan94'),
	(6629, 'fan95'),
	(6687, 'fan96'),
	(6729, 'fan97'),
	(6808, 'fan98'),
	(6862, 'fan99'),
	(6929, 'fan100'),
	(6983, 'fan101'),
	(7101, 'fan102'),
	(7147, 'fan103'),
	(7176, 'fan104'),
	(7262, 'fan105'),
	(7332, 'fan106'),
	(7410, 'fan107'),
	(7459, 'fan108'),
	(7541, 'fan109'),
	(7568, 'fan110'),
	(7622, 'fan111'),
	(7740, 'fan112'),
	(7786, 'fan113'),
	(7817, 'fan114'),
	(7903, 'fan115'),
	(7973, 'fan116'),
	(8051, 'fan117'),
	(8098, 'fan118'),
	(8180, 'fan119'),
	(8211, 'fan120'),
	(8261, 'fan121'),
	(8383, 'fan122'),
	(8425, 'fan123'),
	(8458, 'fan124'),
	(8540, 'fan125'),
	(8614, 'fan126'),
	(8688, 'fan127'),
	(8737, 'fan128'),
	(8823, 'fan129'),
	(8850, 'fan130'),
	(8900, 'fan131'),
	(9022, 'fan132'),
	(9064, 'fan133'),
	(9099, 'fan134'),
	(9181, 'fan135'),
	(9255, 'fan136'),
	(9329, 'fan137'),
	(9376, 'fan138'),
	(9462, 'fan139'),
	(9493, 'fan140'),
	(9539, 'fan141'),
	(9657, 'fan142'),
	(9711, 'fan143'),
	(9740, 'fan144'),
	(9818, 'fan145'),
	(9888, 'fan146'),
	(9974, 'fan147'),
	(10023, 'fan148'),
	(10097, 'fan149'),
	(10132, 'fan150'),
	(10178, 'fan151'),
	(10296, 'fan152'),
	(10350, 'fan153'),
	(10381, 'fan154'),
	(10459, 'fan155'),
	(10529, 'fan156'),
	(10615, 'fan157'),
	(10662, 'fan158'),
	(10736, 'fan159'),
	(10775, 'fan160'),
	(10817, 'fan161'),
	(10939, 'fan162'),
	(10989, 'fan163'),
	(11022, 'fan164'),
	(11096, 'fan165'),
	(11170, 'fan166'),
	(11252, 'fan167'),
	(11301, 'fan168'),
	(11379, 'fan169'),
	(11414, 'fan170'),
	(11456, 'fan171'),
	(11578, 'fan172'),
	(11628, 'fan173'),
	(11663, 'fan174'),
	(11737, 'fan175'),
	(11811, 'fan176'),
	(11893, 'fan177'),
	(11940, 'fan178'),
	(12018, 'fan179'),
	(12057, 'fan180'),
	(12111, 'fan181'),
	(12213, 'fan182'),
	(12259, 'fan183'),
	(12288, 'fan184'),
	(12374, 'fan185'),
	(12460, 'fan186'),
	(12538, 'fan187'),
	(12587, 'fan188'),
	(12669, 'fan189'),
	(12696, 'fan190'),
	(12750, 'fan191'),
	(12852, 'fan192'),
	(12898, 'fan193'),
	(12929, 'fan194'),
	(13015, 'fan195'),
	(13101, 'fan196'),
	(13179, 'fan197'),
	(13226, 'fan198'),
	(13308, 'fan199'),
	(13320, 'fan200'),
	(13406, 'fan201');
SELECT pg_catalog.setval('feedline.migrations_id_seq', 2, true);
SELECT pg_catalog.setval('feedline.user_numbers', 209, true);
ALTER TABLE ONLY feedline.blocks
    ADD CONSTRAINT blocks_pkey PRIMARY KEY (actor, target);
ALTER TABLE ONLY feedline.changes
    ADD CONSTRAINT changes_pkey PRIMARY KEY ("position");
ALTER TABLE ONLY feedline.consumers
    ADD CONSTRAINT consumers_pkey PRIMARY KEY (name);
ALTER TABLE ONLY feedline.erasures
    ADD CONSTRAINT erasures_pkey PRIMARY KEY (key);
ALTER TABLE ONLY feedline.follows
    ADD CONSTRAINT follows_pkey PRIMARY KEY (actor, target);
ALTER TABLE ONLY feedline.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (id);
ALTER TABLE ONLY feedline.mutes
    ADD CONSTRAINT mutes_pkey PRIMARY KEY (actor, target);
ALTER TABLE ONLY feedline.posts
    ADD CONSTRAINT posts_id_key UNIQUE (id);
ALTER TABLE ONLY feedline.posts
    ADD CONSTRAINT posts_pkey PRIMARY KEY (rank);
ALTER TABLE ONLY feedline.readers
    ADD CONSTRAINT readers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY feedline.users
    ADD CONSTRAINT users_id_key UNIQUE (id);
ALTER TABLE ONLY feedline.users
    ADD CONSTRAINT users_pkey PRIMARY KEY (key) INCLUDE (id);
ALTER TABLE ONLY feedline.workers
    ADD CONSTRAINT workers_pkey PRIMARY KEY (id);
CREATE INDEX blocks_by_target ON feedline.blocks USING btree (target, actor);
CREATE INDEX erasures_by_swept ON feedline.erasures USING btree (swept);
CREATE INDEX follows_by_target ON feedline.follows USING btree (target, actor);
CREATE INDEX mutes_by_target ON feedline.mutes USING btree (target, actor);
CREATE INDEX posts_by_author ON feedline.posts USING btree (author, rank NULLS FIRST) WHERE (author IS NOT NULL);
CREATE INDEX posts_by_original ON feedline.posts USING btree (original) WHERE (original IS NOT NULL);
CREATE INDEX posts_pulled ON feedline.posts USING btree ("position") INCLUDE (author, rank) WHERE pulled;
