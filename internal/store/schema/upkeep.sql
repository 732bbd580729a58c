-- Removes up to n rows of each kind for one erased user, and returns how many went, counting the
-- erasure itself when it is finished. Pages already hide the key, so most of it needs no clock.
CREATE FUNCTION feedline.sweep(n int) RETURNS bigint LANGUAGE plpgsql
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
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
END $$;

-- Starts a new generation, unless another process has already ended the old one. It logs a change,
-- which moves the head past any position that a lost history had handed out.
CREATE FUNCTION feedline.renew(old text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE head bigint;
BEGIN
    SELECT position INTO head FROM feedline.clock WHERE generation = old FOR UPDATE;
    IF FOUND THEN
        head := feedline.log(head, 9);
        UPDATE feedline.clock SET position = head, generation = feedline.new_generation(), lineage = feedline.lineage();
    END IF;
END $$;
