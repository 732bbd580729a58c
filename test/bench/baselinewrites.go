package bench

import (
	"context"
	"encoding/json"
	"net/http"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/redis/go-redis/v9"

	"github.com/feedline/feedline/internal/feed"
)

// creating makes a handler of a way to store a post and fan it out.
func (s *baselines) creating(fanOut func(ctx context.Context, id, author int64, body []byte) error) echo.HandlerFunc {
	return func(c echo.Context) error {
		var p feed.Content
		if err := json.NewDecoder(c.Request().Body).Decode(&p); err != nil {
			return echo.ErrBadRequest
		}
		author, err := strconv.ParseInt(string(p.Author), 10, 64)
		if err != nil {
			return echo.ErrBadRequest
		}
		id := s.lastPost.Add(1)
		p.ID, p.CreatedAt = feed.PostID(strconv.FormatInt(id, 10)), time.Now()
		body, err := p.Encode()
		if err == nil {
			err = fanOut(context.Background(), id, author, body)
		}
		if err != nil {
			return err
		}
		return sendJSON(c, http.StatusCreated, body)
	}
}

func (s *baselines) fanOutToTable(ctx context.Context, id, author int64, body []byte) error {
	_, err := s.writes.Exec(ctx, tableFanOut, id, author, body)
	return err
}

// fanOutToRedis is one statement and one pipeline.
func (s *baselines) fanOutToRedis(ctx context.Context, id, author int64, body []byte) error {
	var followers []int64
	if err := s.writes.QueryRow(ctx, storePost, id, author, body).Scan(&followers); err != nil {
		return err
	}
	pipe, member := s.redis.Pipeline(), strconv.FormatInt(id, 10)
	pipe.Set(ctx, baselinePostKey(member), body, 0)
	for _, follower := range followers {
		key := baselineTimelineKey(strconv.FormatInt(follower, 10))
		pipe.ZAdd(ctx, key, redis.Z{Score: float64(id), Member: member})
		pipe.ZRemRangeByRank(ctx, key, 0, -timelineCap-1)
	}
	_, err := pipe.Exec(ctx)
	return err
}
