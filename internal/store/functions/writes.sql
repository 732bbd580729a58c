-- Writes run here, a whole group in one statement, so that the log lock is never held across a
-- round trip to a client that might freeze. Each takes the head and returns an outcome: the new
-- head, and a refusal rather than an exception, which would fail the rest of the group.
-- The numbers given to feedline.log are feed.ChangeKind.

DROP TYPE IF EXISTS feedline.request, feedline.outcome;
CREATE TYPE feedline.request AS (
    op text, relation text, id text,
    actor text, actor_partition int, target text, target_partition int,
    set_text boolean, text text, set_data boolean, data text,
    created_at timestamptz, history boolean, reply_to text, repost_of text, fingerprint bigint
);
CREATE TYPE feedline.outcome AS (head bigint, refusal text, rank bigint, created_at timestamptz);

-- Finds or makes a user. A new one is logged, so that a stream which they already have open learns their key.
CREATE FUNCTION feedline.ensure_user(INOUT head bigint, user_id text, partition int, OUT user_key bigint)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT key INTO user_key FROM feedline.users WHERE id = user_id;
    IF NOT FOUND THEN
        user_key := nextval('feedline.user_numbers') * 64 + partition;
        INSERT INTO feedline.users VALUES (user_key, user_id);
        head := feedline.log(head, 5, user_key, user_id);
    END IF;
END $$;

-- Whether a post is deleted, erased, or a repost of one that is.
CREATE FUNCTION feedline.gone(p feedline.posts) RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN NOT EXISTS (SELECT FROM feedline.users WHERE key = p.author)
        OR (p.original IS NOT NULL AND NOT EXISTS (
            SELECT FROM feedline.posts o JOIN feedline.users u ON u.key = o.author WHERE o.rank = p.original));
END $$;

CREATE FUNCTION feedline.create_post(head bigint, r feedline.request, pull_threshold int)
RETURNS feedline.outcome LANGUAGE plpgsql AS $$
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

CREATE FUNCTION feedline.refuse(head bigint, refusal text) RETURNS feedline.outcome LANGUAGE sql IMMUTABLE
RETURN (head, refusal, NULL, NULL)::feedline.outcome;

CREATE FUNCTION feedline.done(head bigint, rank bigint DEFAULT NULL) RETURNS feedline.outcome LANGUAGE sql IMMUTABLE
RETURN (head, NULL, rank, NULL)::feedline.outcome;

CREATE FUNCTION feedline.log_revision(head bigint, kind int, p feedline.posts) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN feedline.log(head, kind, p.author, p.author_id, p.rank, EXISTS (SELECT FROM feedline.posts WHERE original = p.rank));
END $$;

CREATE FUNCTION feedline.edit_post(head bigint, r feedline.request) RETURNS feedline.outcome LANGUAGE plpgsql AS $$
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

-- Leaves of each post only what keeps its id and rank from being used again.
-- Its reposts may be many, so they are left to the sweep.
CREATE FUNCTION feedline.bury(ranks bigint[], deleted_at bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    UPDATE feedline.posts
    SET deleted = deleted_at, pulled = false, position = NULL, author = NULL, author_id = NULL, created_at = NULL,
        fingerprint = NULL, edited_at = NULL, reply_author = NULL, original = NULL, reply_to = NULL, repost_of = NULL,
        text = NULL, data = NULL
    WHERE rank = ANY (ranks);
    INSERT INTO feedline.sweep_queue
    SELECT r FROM unnest(ranks) r, LATERAL (SELECT FROM feedline.posts WHERE original = r LIMIT 1) repost ON CONFLICT DO NOTHING;
END $$;

CREATE FUNCTION feedline.delete_post(head bigint, r feedline.request) RETURNS feedline.outcome LANGUAGE plpgsql AS $$
DECLARE p feedline.posts;
BEGIN
    SELECT * INTO p FROM feedline.posts WHERE id = r.id AND deleted IS NULL;
    IF FOUND THEN
        head := feedline.log_revision(head, 4, p);
        PERFORM feedline.bury(ARRAY[p.rank], head);
    END IF;
    RETURN feedline.done(head);
END $$;

-- Logs whom a changed relation concerns: a block changes both users.
CREATE FUNCTION feedline.log_relation(head bigint, r feedline.request, a bigint, t bigint)
RETURNS feedline.outcome LANGUAGE plpgsql AS $$
BEGIN
    head := feedline.log(head, 5, a, r.actor);
    IF r.relation = 'blocks' THEN head := feedline.log(head, 5, t, r.target); END IF;
    RETURN feedline.done(head);
END $$;

CREATE FUNCTION feedline.relate(head bigint, r feedline.request, max_relations int)
RETURNS feedline.outcome LANGUAGE plpgsql AS $$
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

CREATE FUNCTION feedline.unrelate(head bigint, r feedline.request) RETURNS feedline.outcome LANGUAGE plpgsql AS $$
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

-- feed.UserID.Hash gives the same number.
CREATE FUNCTION feedline.hash_id(id text) RETURNS bigint LANGUAGE sql STABLE
RETURN ('x' || left(encode(sha256(convert_to(id, 'UTF8')), 'hex'), 16))::bit(64)::bigint;

-- Retires the user's key in one change. Their rows are swept later, without the log lock.
-- An id that has no user is logged too, since somebody who only ever read has tokens and streams.
CREATE FUNCTION feedline.erase_user(head bigint, r feedline.request) RETURNS feedline.outcome LANGUAGE plpgsql AS $$
DECLARE k bigint;
BEGIN
    PERFORM pg_advisory_xact_lock(hashtextextended('feedline readers', 0)); -- see feedline.exclude_erasures
    DELETE FROM feedline.readers WHERE user_id = r.actor;
    DELETE FROM feedline.users WHERE id = r.actor RETURNING key INTO k;
    head := feedline.log(head, 6, coalesce(k, 0), r.actor);
    IF k IS NOT NULL THEN INSERT INTO feedline.erasures VALUES (k, head); END IF;
    INSERT INTO feedline.revocations AS old SELECT feedline.hash_id(r.actor), logged_at FROM feedline.changes WHERE position = head
    ON CONFLICT (id_hash) DO UPDATE SET erased_at = greatest(old.erased_at, excluded.erased_at);
    RETURN feedline.done(head);
END $$;

-- Plans are kept for the life of a connection, and one made while the tables were empty must not be a scan.
CREATE FUNCTION feedline.write(requests json, pull_threshold int, max_relations int)
RETURNS SETOF feedline.outcome LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    head bigint := feedline.lock_log();
    r    feedline.request;
    o    feedline.outcome;
BEGIN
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
END $$;
