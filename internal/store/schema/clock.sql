-- Changes with a failover, a point-in-time recovery, a restore from a dump and a copy of the database.
CREATE FUNCTION feedline.lineage() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN left(pg_walfile_name(pg_current_wal_lsn()), 8)
        || '/' || (SELECT oid FROM pg_database WHERE datname = current_database())
        || '/' || 'feedline.clock'::regclass::oid;
END $$;

CREATE FUNCTION feedline.micros(t timestamptz) RETURNS bigint LANGUAGE sql STABLE
RETURN (extract(epoch FROM t) * 1000000)::bigint;

-- The position that follows head.
CREATE FUNCTION feedline.after(head bigint) RETURNS bigint LANGUAGE sql
RETURN greatest(head + 1, feedline.micros(clock_timestamp()));

-- Logs a change after head and returns its position. The caller holds the clock, and moves it.
CREATE FUNCTION feedline.log(head bigint, kind int, user_key bigint DEFAULT 0, user_id text DEFAULT '',
                             rank bigint DEFAULT 0, reposted boolean DEFAULT false)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE pos bigint := feedline.after(head);
BEGIN
    INSERT INTO feedline.changes (position, kind, user_key, user_id, rank, reposted)
    VALUES (pos, kind, user_key, user_id, rank, reposted);
    RETURN pos;
END $$;

CREATE FUNCTION feedline.new_generation() RETURNS text LANGUAGE sql
RETURN left(md5(gen_random_uuid()::text), 12);

-- A free rank at or just after wanted. It gallops over a run of taken ranks and then bisects,
-- so that thousands of posts with one date cost a few probes each.
CREATE FUNCTION feedline.free_rank(wanted bigint) RETURNS bigint LANGUAGE plpgsql AS $$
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

INSERT INTO feedline.clock (position, pruned, generation, lineage)
SELECT pos, pos, feedline.new_generation(), feedline.lineage() FROM feedline.after(0) pos;
