version: "2"

run:
  timeout: 20m

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/feedline/feedline]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - gocheckcompilerdirectives
    - gocritic
    - godox
    - intrange
    - misspell
    - nilnesserr
    - nolintlint
    - sloglint
    - unconvert
    - usestdlibvars
    - wastedassign
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # Test helpers read and close the body for their callers.
      - path: _test\.go
        linters: [bodyclose]
  settings:
    nolintlint:
      require-explanation: true
      require-specific: true
    depguard:
      rules:
        # Imports go one way. Each rule names the packages that may not import
        # its layer. Tests, their helpers and the benchmark may import anything.
        feed:
          files: ["${base-path}/config/**", "!$test"]
          deny:
            - {pkg: github.com/feedline/feedline/internal/feed, desc: it is a later layer}
        utilities:
          files: ["${base-path}/{config,internal/feed}/**", "!$test"]
          deny:
            - {pkg: github.com/feedline/feedline/internal/metrics, desc: it is a later layer}
            - {pkg: github.com/feedline/feedline/internal/limit, desc: it is a later layer}
            - {pkg: github.com/feedline/feedline/internal/job, desc: it is a later layer}
            - {pkg: github.com/feedline/feedline/internal/table, desc: it is a later layer}
            - {pkg: github.com/feedline/feedline/internal/progress, desc: it is a later layer}
            - {pkg: github.com/feedline/feedline/internal/onewrite, desc: it is a later layer}
        local:
          files: ["${base-path}/{config,internal/{feed,metrics,limit,job,table,progress,onewrite}}/**", "!$test"]
          deny:
            - {pkg: github.com/feedline/feedline/internal/local, desc: it is a later layer}
        stores:
          files: ["${base-path}/{config,internal/{feed,metrics,limit,job,table,progress,onewrite,local}}/**", "!$test"]
          deny:
            - {pkg: github.com/feedline/feedline/internal/store, desc: it is a later layer}
            - {pkg: github.com/feedline/feedline/internal/cache, desc: it is a later layer}
        log-and-writes:
          files: ["${base-path}/{config,internal/{feed,metrics,limit,job,table,progress,onewrite,local,store,cache}}/**", "!$test"]
          deny:
            - {pkg: github.com/feedline/feedline/internal/recent, desc: it is a later layer}
            - {pkg: github.com/feedline/feedline/internal/writer, desc: it is a later layer}
            - {pkg: github.com/feedline/feedline/internal/importer, desc: it is a later layer}
        reads:
          files: ["${base-path}/{config,internal/{feed,metrics,limit,job,table,progress,onewrite,local,store,cache,recent,writer,importer}}/**", "!$test"]
          deny:
            - {pkg: github.com/feedline/feedline/internal/timeline, desc: it is a later layer}
            - {pkg: github.com/feedline/feedline/internal/users, desc: it is a later layer}
        consumers:
          files: ["${base-path}/{config,internal/{feed,metrics,limit,job,table,progress,onewrite,local,store,cache,recent,writer,importer,timeline,users}}/**", "!$test"]
          deny:
            - {pkg: github.com/feedline/feedline/internal/stream, desc: it is a later layer}
            - {pkg: github.com/feedline/feedline/internal/fanout, desc: it is a later layer}
            - {pkg: github.com/feedline/feedline/internal/cdn, desc: it is a later layer}
        jobs:
          files: ["${base-path}/{config,internal/{feed,metrics,limit,job,table,progress,onewrite,local,store,cache,recent,writer,importer,timeline,users,stream,fanout,cdn}}/**", "!$test"]
          deny:
            - {pkg: github.com/feedline/feedline/internal/ops, desc: it is a later layer}
            - {pkg: github.com/feedline/feedline/internal/transfer, desc: it is a later layer}
        api:
          files: ["${base-path}/{config,internal/{feed,metrics,limit,job,table,progress,onewrite,local,store,cache,recent,writer,importer,timeline,users,stream,fanout,cdn,ops,transfer}}/**", "!$test"]
          deny:
            - {pkg: github.com/feedline/feedline/internal/api, desc: it is a later layer}
        app:
          files: ["${base-path}/{config,internal/{feed,metrics,limit,job,table,progress,onewrite,local,store,cache,recent,writer,importer,timeline,users,stream,fanout,cdn,ops,transfer,api}}/**", "!$test"]
          deny:
            - {pkg: github.com/feedline/feedline/internal/app, desc: it is a later layer}
        no-store:
          files: ["${base-path}/internal/{cache,recent,writer,timeline,users,stream,api}/**", "!$test"]
          deny:
            - {pkg: github.com/feedline/feedline/internal/store, desc: declare a small interface in this package}
        helpers:
          files: ["$all", "!$test", "!${base-path}/{test,cmd/bench}/**"]
          deny:
            - {pkg: github.com/feedline/feedline/test/, desc: it is not part of the product}
        postgres:
          files: ["$all", "!$test", "!${base-path}/{test,cmd/bench,internal/{store,local}}/**"]
          deny:
            - {pkg: github.com/jackc/pgx, desc: SQL lives in internal/store}
        redis:
          files: ["$all", "!$test", "!${base-path}/{test,cmd/bench,internal/{cache,local}}/**"]
          deny:
            - {pkg: github.com/redis/go-redis, desc: Redis commands live in internal/cache}
        echo:
          files: ["$all", "!$test", "!${base-path}/{test,cmd/bench,internal/api}/**"]
          deny:
            - {pkg: github.com/labstack/echo, desc: Echo stays inside internal/api}
