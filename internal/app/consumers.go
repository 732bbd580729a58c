package app

import (
	"github.com/feedline/feedline/internal/cdn"
	"github.com/feedline/feedline/internal/fanout"
)

// Fanout returns this process's fan-out workers.
func (a *App) Fanout() *fanout.Pool {
	return &fanout.Pool{
		Store: a.Store, Cache: a.Cache, Metrics: a.Metrics, Logger: a.Logger,
		Settings: fanout.Settings{Workers: a.Config.Workers, Delay: a.Config.FanoutDelay},
	}
}

// Purgers returns one for each shared cache that may hold Feedline's answers.
func (a *App) Purgers() []cdn.Purger {
	cfg := a.Config
	if !cfg.UsesCDN() {
		return nil
	}
	return cdn.Purgers(cdn.Settings{
		FastlyURL: cfg.FastlyURL, FastlyService: cfg.FastlyService, FastlyToken: cfg.FastlyToken, VarnishURLs: cfg.VarnishURLs,
	})
}
