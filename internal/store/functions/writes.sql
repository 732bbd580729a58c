-- One function for each op, and feedline.write, which runs a group of them. Each takes the head of the log
-- and returns an outcome. The whole group is one statement, so the log lock is never held across a round trip.

-- Finds or makes a user. A new one is logged, so that a stream which they already have open learns their key.
CREATE FUNCTION feedline.ensure_user(INOUT head bigint, user_id text, partition int, OUT user_key bigint)
LANGUAGE plpgsql AS $$
BEGIN
    SELECT key INTO user_key FROM feedline.users WHERE id = user_id;
    IF NOT FOUND THEN
        user_key := feedline.new_user_key(partition);
        INSERT INTO feedline.users VALUES (user_key, user_id);
        head := feedline.log(head, 'related', user_key, user_id);
    END IF;
END $$;

CREATE FUNCTION feedline.create_post(head bigint, r feedline.request, pull_threshold int)
RETURNS feedline.outcome LANGUAGE plpgsql AS $$
DECLARE
    checked record;
    author  bigint;
    pulled  boolean;
BEGIN
    SELECT * INTO checked FROM feedline.check_post(r);
    IF checked.result <> 'applied' THEN RETURN feedline.make_outcome(checked.result, head, checked.stored_rank); END IF;

    SELECT key, EXISTS (SELECT FROM feedline.follows WHERE target = key ORDER BY actor OFFSET pull_threshold - 1)
    INTO author, pulled FROM feedline.users WHERE id = r.actor;
    IF NOT FOUND THEN SELECT *, false INTO head, author, pulled FROM feedline.ensure_user(head, r.actor, r.actor_partition); END IF;
    r.created_at := coalesce(r.created_at, clock_timestamp());
    head := feedline.after(head);
    r.rank := CASE WHEN r.history THEN least(feedline.free_rank(feedline.micros(r.created_at)), head) ELSE head END;
    INSERT INTO feedline.posts SELECT * FROM feedline.new_post(r, checked.parent, author, r.rank, head, pulled);
    INSERT INTO feedline.changes (position, kind, user_key, user_id, rank)
    VALUES (head, CASE WHEN pulled THEN feedline.kind('posted_pulled') ELSE feedline.kind('posted') END, author, r.actor, r.rank);
    RETURN feedline.make_outcome('applied', head, r.rank, r.created_at);
END $$;

-- Logs an edit or a delete, and whether the post has reposts that streams must tell of too.
CREATE FUNCTION feedline.log_revision(head bigint, kind feedline.change_kind, p feedline.posts) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN feedline.log(head, kind, p.author, p.author_id, p.rank, EXISTS (SELECT FROM feedline.posts WHERE original = p.rank));
END $$;

CREATE FUNCTION feedline.edit_post(head bigint, r feedline.request) RETURNS feedline.outcome LANGUAGE plpgsql AS $$
DECLARE p feedline.posts;
BEGIN
    SELECT * INTO p FROM feedline.posts WHERE id = r.id;
    IF NOT FOUND THEN RETURN feedline.make_outcome('unknown_post', head); END IF;
    IF feedline.gone(p) THEN RETURN feedline.make_outcome('gone_post', head); END IF;
    IF p.original IS NOT NULL AND r.text IS NOT NULL THEN RETURN feedline.make_outcome('text_on_repost', head); END IF;
    IF r.keep_text THEN r.text := p.text; END IF;
    IF r.keep_data THEN r.data := p.data; END IF;
    IF p.edited_at IS NOT NULL AND (r.text, r.data) IS NOT DISTINCT FROM (p.text, p.data) THEN
        RETURN feedline.make_outcome('unchanged', head, p.rank);
    END IF;
    UPDATE feedline.posts SET text = r.text, data = r.data, edited_at = clock_timestamp() WHERE rank = p.rank;
    RETURN feedline.make_outcome('applied', feedline.log_revision(head, 'edited', p), p.rank);
END $$;

-- Turns posts into tombstones, which keep only the id and the rank so that neither is used again.
-- Their reposts may be many, so those are left to the sweep.
CREATE FUNCTION feedline.tombstone(ranks bigint[], deleted_at bigint) RETURNS void LANGUAGE plpgsql AS $$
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
    IF NOT FOUND THEN RETURN feedline.make_outcome('unchanged', head); END IF;
    head := feedline.log_revision(head, 'deleted', p);
    PERFORM feedline.tombstone(ARRAY[p.rank], head);
    RETURN feedline.make_outcome('applied', head);
END $$;

-- Logs whom a changed relation concerns. A block concerns both users.
CREATE FUNCTION feedline.log_relation(head bigint, r feedline.request, a bigint, t bigint)
RETURNS feedline.outcome LANGUAGE plpgsql AS $$
BEGIN
    head := feedline.log(head, 'related', a, r.actor);
    IF r.relation = 'blocks' THEN head := feedline.log(head, 'related', t, r.target); END IF;
    RETURN feedline.make_outcome('applied', head);
END $$;

CREATE FUNCTION feedline.relate(head bigint, r feedline.request, max_relations int)
RETURNS feedline.outcome LANGUAGE plpgsql AS $$
DECLARE
    a      bigint := (SELECT key FROM feedline.users WHERE id = r.actor);
    t      bigint := (SELECT key FROM feedline.users WHERE id = r.target);
    result feedline.result := (feedline.check_relations(r.relation, ARRAY[a], ARRAY[t], '{true}', max_relations))[1];
BEGIN
    IF result <> 'applied' THEN RETURN feedline.make_outcome(result, head); END IF;
    IF a IS NULL THEN SELECT * INTO head, a FROM feedline.ensure_user(head, r.actor, r.actor_partition); END IF;
    IF t IS NULL THEN SELECT * INTO head, t FROM feedline.ensure_user(head, r.target, r.target_partition); END IF;
    PERFORM feedline.add_relations(r.relation, ARRAY[a], ARRAY[t]);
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
    IF NOT FOUND THEN RETURN feedline.make_outcome('unchanged', head); END IF;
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
    head := feedline.log(head, 'erased', coalesce(k, 0), r.actor);
    IF k IS NOT NULL THEN INSERT INTO feedline.erasures VALUES (k, head); END IF;
    INSERT INTO feedline.revocations AS old SELECT feedline.hash_id(r.actor), logged_at FROM feedline.changes WHERE position = head
    ON CONFLICT (id_hash) DO UPDATE SET erased_at = greatest(old.erased_at, excluded.erased_at);
    RETURN feedline.make_outcome('applied', head);
END $$;

CREATE FUNCTION feedline.write(requests json, pull_threshold int, max_relations int) RETURNS SETOF feedline.outcome LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    head bigint := feedline.lock_log();
    r    feedline.request;
    o    feedline.outcome;
BEGIN
    FOR r IN SELECT * FROM json_populate_recordset(NULL::feedline.request, requests) LOOP
        CASE r.op -- an op that is missing here raises an error
        WHEN 'create_post' THEN o := feedline.create_post(head, r, pull_threshold);
        WHEN 'edit_post' THEN o := feedline.edit_post(head, r);
        WHEN 'delete_post' THEN o := feedline.delete_post(head, r);
        WHEN 'relate' THEN o := feedline.relate(head, r, max_relations);
        WHEN 'unrelate' THEN o := feedline.unrelate(head, r);
        WHEN 'erase_user' THEN o := feedline.erase_user(head, r);
        END CASE;
        head := o.head;
        RETURN NEXT o;
    END LOOP;
END $$;
