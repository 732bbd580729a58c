-- What reading leaves behind: markers and times of activity. They stay out of the log, and take no log lock.
-- Nothing is stored for an id that has no user.

-- Makes erasures wait for this transaction. Without it, a row could be added for a user whose erasure
-- has begun, and would stay for ever. Locking the user's row would do too, but would write to it.
CREATE FUNCTION feedline.exclude_erasures() RETURNS void LANGUAGE sql
RETURN pg_advisory_xact_lock_shared(hashtextextended('feedline readers', 0));

-- Returns the marker as it now stands, or no row if the id has neither a user nor a marker from schema 1.
CREATE FUNCTION feedline.advance_marker(reader text, rank bigint, seen bigint) RETURNS SETOF feedline.readers LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE moves boolean;
BEGIN
    PERFORM feedline.exclude_erasures();
    moves := NOT EXISTS (SELECT FROM feedline.readers WHERE user_id = reader AND marker_rank >= rank);
    RETURN QUERY INSERT INTO feedline.readers AS r (user_id, marker_rank, marker_seen)
    SELECT reader, rank, seen
    WHERE EXISTS (SELECT FROM feedline.users WHERE id = reader) OR EXISTS (SELECT FROM feedline.readers WHERE user_id = reader)
    ON CONFLICT (user_id) DO UPDATE SET marker_rank = greatest(r.marker_rank, rank),
        marker_seen = CASE WHEN r.marker_rank > rank THEN r.marker_seen ELSE seen END
    RETURNING r.*;
    IF FOUND AND moves THEN INSERT INTO feedline.marker_moves (id_hash) VALUES (feedline.hash_id(reader)); END IF;
END $$;

-- The hashes of up to n users whose markers have moved since a snapshot, and the snapshot to ask from next.
-- Those are the rows of the transactions that had not begun then, or had not ended.
CREATE FUNCTION feedline.marker_moves_since(since pg_snapshot, n int, OUT users bigint[], OUT upto pg_snapshot) LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    upto := pg_current_snapshot();
    users := ARRAY(
        SELECT id_hash FROM feedline.marker_moves WHERE xid >= pg_snapshot_xmax(since) AND xid < pg_snapshot_xmax(upto)
        UNION ALL SELECT id_hash FROM feedline.marker_moves WHERE xid = ANY (ARRAY(SELECT pg_snapshot_xip(since)))
        LIMIT n);
END $$;

-- Records activity to within ten minutes. Sorting keeps two servers from deadlocking.
CREATE FUNCTION feedline.mark_active(ids text[]) RETURNS void LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    PERFORM feedline.exclude_erasures();
    INSERT INTO feedline.readers (user_id, active_at)
    SELECT u.id, now() FROM feedline.users u WHERE u.id = ANY (ids) AND NOT EXISTS (
        SELECT FROM feedline.readers r WHERE r.user_id = u.id AND r.active_at > now() - interval '10 minutes' OFFSET 0)
    ORDER BY u.id
    ON CONFLICT (user_id) DO UPDATE SET active_at = excluded.active_at;
END $$;

-- Returns the ids whose rows changed. Neither value moves back, and a marker stops at the head,
-- or it would hide posts that are yet to come. The order is that of mark_active.
CREATE FUNCTION feedline.import_readers(ids text[], markers bigint[], active timestamptz[]) RETURNS SETOF text LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE head bigint := feedline.head();
BEGIN
    PERFORM feedline.exclude_erasures();
    INSERT INTO feedline.marker_moves (id_hash) SELECT feedline.hash_id(id) FROM unnest(ids, markers) given (id, marker) WHERE marker IS NOT NULL;
    RETURN QUERY INSERT INTO feedline.readers AS r (user_id, marker_rank, marker_seen, active_at)
    SELECT given.id, max(CASE WHEN marker > head THEN head ELSE marker END), head, max(given.active_at)
    FROM unnest(ids, markers, active) given (id, marker, active_at)
    WHERE EXISTS (SELECT FROM feedline.users WHERE id = given.id OFFSET 0)
    GROUP BY given.id ORDER BY given.id COLLATE "C"
    ON CONFLICT (user_id) DO UPDATE SET marker_rank = greatest(r.marker_rank, excluded.marker_rank),
        marker_seen = coalesce(r.marker_seen, excluded.marker_seen), active_at = greatest(r.active_at, excluded.active_at)
    WHERE excluded.marker_rank > coalesce(r.marker_rank, -1) OR excluded.active_at > coalesce(r.active_at, '-infinity')
    RETURNING r.user_id COLLATE "default";
END $$;
