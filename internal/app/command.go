package app

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

// Main parses the arguments into cli and calls the chosen command's Run method,
// which may take a context.Context that ends at the first interrupt. A second
// interrupt ends the process.
func Main(name, description string, cli any) {
	interrupts := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // listening for it would undo nohup
		interrupts = append(interrupts, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), interrupts...)
	context.AfterFunc(ctx, stop)
	command := kong.Parse(cli, kong.Name(name), kong.Description(description), kong.ShortUsageOnError(),
		kong.Vars{"version": name + " " + Version}, kong.BindTo(ctx, (*context.Context)(nil)))
	command.FatalIfErrorf(command.Run())
}
