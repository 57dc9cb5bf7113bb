package daemon

import (
	"context"

	"loop/cmd/loop/web"
	"loop/spec/config"
)

// page is the site of web.listen. It lasts through reloads that leave its address as it is.
type page struct {
	*web.Site
	address string // as configured
	stop    func() // returns once the address is free
}

// servePage serves the page that a configuration asks for, if any. The agents' work does not depend on
// the page, so an address that is taken, as by `loop web`, keeps neither a start nor a reload from going on.
func (d *daemon) servePage(next *config.Config) {
	address := next.Web.Listen
	if before := d.page.Load(); before != nil {
		if before.address == address {
			return
		}
		d.page.Store(nil)
		before.stop()
	}
	if address == "" || d.Once {
		return
	}
	site, err := web.Listen(address, next.StateDir, web.Options{
		Config:     func() *config.Config { return d.current.Load().config },
		DaemonRuns: func(context.Context) bool { return true },
		ReadLog:    d.readLog,
	})
	if err != nil {
		d.Log.Warn("the daemon serves no page at web.listen until a reload; if `loop web` has that address, stop it first", "err", err)
		return
	}
	ctx, cancel := context.WithCancel(d.ctx)
	stopped := make(chan struct{})
	d.page.Store(&page{site, address, func() { cancel(); <-stopped }})
	d.lasting.Go(func() error { defer close(stopped); return site.Serve(ctx) })
	d.Log.Info("serving the page", "url", site.URL())
	if site.IsExposed() {
		d.Log.Warn(web.Exposed)
	}
}

func (d *daemon) pageAddress() string {
	if p := d.page.Load(); p != nil {
		return p.Addr().String()
	}
	return ""
}
