-- The change log: its head, its lock and its generations.

CREATE FUNCTION feedline.schema_version() RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT max(version_id) FROM feedline.migrations);
END $$;

-- Opens every transaction that writes. known is the schema version that the caller was built for.
CREATE FUNCTION feedline.begin_write(known bigint) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('feedline.writing', 'on', true), set_config('lock_timeout', '8s', true);
    -- An acknowledged write must survive a crash, whatever the app has chosen for its own.
    IF current_setting('synchronous_commit') = 'off' THEN PERFORM set_config('synchronous_commit', 'on', true); END IF;
    -- A migration takes this lock exclusively, so the version cannot change before the commit.
    PERFORM pg_advisory_xact_lock_shared(hashtextextended('feedline schema', 0));
    IF (SELECT feedline.schema_version()) > known THEN
        RAISE 'the feedline schema is newer than this process' USING ERRCODE = 'FL001';
    END IF;
END $$;

-- The position of the newest change. The bound keeps the scan off pruned rows that await vacuum.
CREATE FUNCTION feedline.head() RETURNS bigint LANGUAGE plpgsql STABLE
SET plan_cache_mode = force_generic_plan SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off AS $$
BEGIN
    RETURN (SELECT coalesce((SELECT position FROM feedline.changes WHERE position > pruned ORDER BY position DESC LIMIT 1), pruned)
            FROM feedline.log_state);
END $$;

-- Takes the log lock until the commit, and returns the head. Only its holder may log a change, so position
-- order is commit order. It is no row lock: a row that every write updates bloats while any long transaction runs.
CREATE FUNCTION feedline.lock_log() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    -- A process of schema 1 checks no version, and this is what stops its writes.
    IF current_setting('feedline.writing', true) IS DISTINCT FROM 'on' THEN
        RAISE 'the feedline schema is newer than this process, which did not call feedline.begin_write' USING ERRCODE = 'FL001';
    END IF;
    PERFORM pg_advisory_xact_lock(hashtextextended('feedline log', 0));
    RETURN (SELECT feedline.head()); -- a statement of its own, which sees the last holder's commit
END $$;

CREATE FUNCTION feedline.micros(t timestamptz) RETURNS bigint LANGUAGE sql STABLE
RETURN (extract(epoch FROM t) * 1000000)::bigint;

-- The position that follows head.
CREATE FUNCTION feedline.after(head bigint) RETURNS bigint LANGUAGE sql
RETURN greatest(head + 1, feedline.micros(clock_timestamp()));

-- Logs a change after head and returns its position. The caller holds the log lock.
CREATE FUNCTION feedline.log(head bigint, kind feedline.change_kind, user_key bigint DEFAULT 0, user_id text DEFAULT '',
                             rank bigint DEFAULT 0, reposted boolean DEFAULT false)
RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE pos bigint := feedline.after(head);
BEGIN
    INSERT INTO feedline.changes (position, kind, user_key, user_id, rank, reposted)
    VALUES (pos, feedline.kind(kind), user_key, user_id, rank, reposted);
    RETURN pos;
END $$;

-- A free rank at or just after wanted. It doubles its step over a run of taken ranks and then
-- bisects, so that thousands of posts with one date cost a few probes each.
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

-- Differs in a copy of the database, and after a restore from a dump. Both bring the lineage table's row along.
CREATE FUNCTION feedline.database_identity() RETURNS text LANGUAGE plpgsql STABLE AS $$
BEGIN
    RETURN (SELECT oid FROM pg_database WHERE datname = current_database()) || '/' || 'feedline.lineage'::regclass::oid;
END $$;

-- Whether the database has crashed, failed over, or been restored or copied since its generation began.
CREATE FUNCTION feedline.diverged() RETURNS boolean LANGUAGE plpgsql STABLE AS $$
BEGIN
    IF pg_is_in_recovery() THEN RAISE 'this database is a standby' USING ERRCODE = 'read_only_sql_transaction'; END IF;
    RETURN feedline.database_identity() IS DISTINCT FROM (SELECT database_identity FROM feedline.lineage);
END $$;

-- Starts a new generation, unless another process has already ended the old one. It logs a change,
-- which moves the head past any position that a lost history had handed out.
CREATE FUNCTION feedline.start_generation(old text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE head bigint := feedline.lock_log();
BEGIN
    UPDATE feedline.log_state SET generation = left(md5(gen_random_uuid()::text), 12) WHERE generation = old;
    IF FOUND THEN
        PERFORM feedline.log(head, 'new_generation');
        DELETE FROM feedline.lineage;
        INSERT INTO feedline.lineage VALUES (feedline.database_identity());
    END IF;
END $$;
