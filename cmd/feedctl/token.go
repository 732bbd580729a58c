package main

import (
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/feedline/feedline/config"
	"github.com/feedline/feedline/internal/api"
	"github.com/feedline/feedline/internal/feed"
)

type tokenCmd struct {
	User string        `arg:"" help:"The reader's id."`
	TTL  time.Duration `default:"1h" help:"How long the token lasts."`
}

func (c *tokenCmd) Run() error {
	if c.TTL <= 0 {
		return errors.New("--ttl must be positive, such as 15m")
	}
	user, err := feed.ParseID[feed.UserID]("user", c.User)
	if err != nil {
		return err
	}
	cfg, err := config.Load(os.Environ())
	if err != nil {
		return err
	}
	token, err := api.SignToken(cfg, user, c.TTL)
	if err != nil {
		return err
	}
	_, err = fmt.Println(token)
	return err
}
