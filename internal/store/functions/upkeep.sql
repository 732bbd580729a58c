-- Removes up to n rows of each kind for one erased user, and returns how many went, counting the
-- erasure itself when it is finished. Pages already hide the key, so most of it needs no log lock.
CREATE FUNCTION feedline.sweep(n int) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    e       feedline.erasures;
    ranks   bigint[];
    reposted  bigint[];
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
    reposted := ARRAY(SELECT p FROM unnest(ranks) p, LATERAL (SELECT FROM feedline.posts WHERE original = p LIMIT 1) repost LIMIT 50);
    IF cardinality(reposted) > 0 THEN
        head := feedline.lock_log();
        FOREACH r IN ARRAY reposted LOOP head := feedline.log(head, 'deleted', e.key, '', r, true); END LOOP;
        PERFORM feedline.tombstone(reposted, e.position);
        RETURN cardinality(reposted);
    END IF;
    PERFORM feedline.tombstone(ranks, e.position);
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
    head := feedline.log(feedline.lock_log(), 'swept', e.key);
    UPDATE feedline.erasures SET swept = head WHERE key = e.key;
    RETURN 1;
END $$;

-- Takes up to n posts from the queue, and returns how many. A deleted original brings its reposts into
-- the queue, and a repost loses its data. The rest of a repost's row stays, for streams that must name it.
-- It skips rows that a writer holds, so the two cannot deadlock.
CREATE FUNCTION feedline.sweep_reposts(n int) RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE ranks bigint[];
BEGIN
    ranks := ARRAY(SELECT q.rank FROM feedline.sweep_queue q, LATERAL (
        SELECT FROM feedline.posts WHERE rank = q.rank FOR UPDATE SKIP LOCKED) p LIMIT n FOR UPDATE OF q SKIP LOCKED);
    INSERT INTO feedline.sweep_queue SELECT rank FROM feedline.posts WHERE original = ANY (ranks) AND data IS NOT NULL ON CONFLICT DO NOTHING;
    UPDATE feedline.posts SET data = NULL, fingerprint = NULL WHERE rank = ANY (ranks) AND data IS NOT NULL;
    DELETE FROM feedline.sweep_queue WHERE rank = ANY (ranks);
    RETURN cardinality(ranks);
END $$;

-- Removes up to n changes that are older than keep, and returns how many.
CREATE FUNCTION feedline.prune_log(keep interval, n int) RETURNS bigint LANGUAGE plpgsql
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    first   bigint := (SELECT pruned FROM feedline.log_state);
    last    bigint;
    removed bigint;
BEGIN
    SELECT max(position) INTO last
    FROM (SELECT position, logged_at FROM feedline.changes WHERE position > first ORDER BY position LIMIT n) oldest
    WHERE logged_at < now() - keep;
    DELETE FROM feedline.changes WHERE position BETWEEN first AND last;
    GET DIAGNOSTICS removed = ROW_COUNT;
    UPDATE feedline.log_state SET pruned = last WHERE last > pruned;
    RETURN removed;
END $$;

-- Removes up to n records of each kind that nothing needs any more, and returns how many. Those of imports and
-- erasures are needed while an older timeline may be cached, and revocations while an older token may be shown.
-- Either removal leaves a bound behind, so that a longer setting, or an older token, can never miss a record.
CREATE FUNCTION feedline.prune_records(timeline_ttl interval, revocation_life interval, n int) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
DECLARE
    horizon bigint := feedline.after(feedline.head()) - (extract(epoch FROM timeline_ttl) * 1000000)::bigint;
    removed bigint;
BEGIN
    WITH erasures AS (
        DELETE FROM feedline.erasures WHERE key = ANY (ARRAY(
            SELECT key FROM feedline.erasures WHERE swept < horizon LIMIT n FOR UPDATE SKIP LOCKED)) RETURNING swept),
    imports AS (
        DELETE FROM feedline.imports WHERE position = ANY (ARRAY(
            SELECT position FROM feedline.imports WHERE position < horizon LIMIT n FOR UPDATE SKIP LOCKED)) RETURNING position),
    positions (position) AS (TABLE erasures UNION ALL TABLE imports),
    timeline_bound AS (
        UPDATE feedline.log_state SET oldest_usable = newest FROM (SELECT max(position) FROM positions) p (newest)
        WHERE newest > oldest_usable),
    revocations AS (
        DELETE FROM feedline.revocations WHERE id_hash = ANY (ARRAY(
            SELECT id_hash FROM feedline.revocations WHERE erased_at < now() - revocation_life AND id_hash <> 0
            LIMIT n FOR UPDATE SKIP LOCKED)) RETURNING erased_at),
    token_bound AS (
        INSERT INTO feedline.revocations AS old SELECT 0, max(erased_at) FROM revocations HAVING count(*) > 0
        ON CONFLICT (id_hash) DO UPDATE SET erased_at = greatest(old.erased_at, excluded.erased_at))
    SELECT (SELECT count(*) FROM positions) + (SELECT count(*) FROM revocations) INTO removed;
    RETURN removed;
END $$;
