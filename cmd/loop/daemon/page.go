package daemon

import (
	"context"
	"fmt"

	"loop/cmd/loop/web"
	"loop/spec/config"
)

// page is the site of web.listen. It lasts through reloads that leave its address as it is.
type page struct {
	*web.Site
	address string // as configured
	stop    func() // nil until it is served
}

// pageFor returns the page that a configuration needs: none, the one in use, or a new one.
func (d *daemon) pageFor(next *config.Config) (*page, error) {
	address, inUse := next.Web.Listen, d.page.Load()
	switch {
	case address == "" || d.Once:
		return nil, nil
	case inUse != nil && inUse.address == address:
		return inUse, nil
	}
	site, err := web.Listen(address, next.StateDir, web.Options{
		Config:     func() *config.Config { return d.current.Load().config },
		DaemonRuns: func(context.Context) bool { return true },
		ReadLog:    d.readLog,
	})
	if err != nil {
		return nil, fmt.Errorf("serve the page at web.listen: %w", err)
	}
	return &page{Site: site, address: address}, nil
}

// servePage makes p the page in use.
func (d *daemon) servePage(p *page) {
	before := d.page.Swap(p)
	if before != nil && before != p {
		before.stop()
	}
	if p == nil || p == before {
		return
	}
	ctx, cancel := context.WithCancel(d.ctx)
	p.stop = cancel
	d.lasting.Go(func() error { return p.Serve(ctx) })
	d.Log.Info("serving the page", "url", p.URL())
	if p.IsExposed() {
		d.Log.Warn(web.Exposed)
	}
}

func (d *daemon) pageAddress() string {
	if p := d.page.Load(); p != nil {
		return p.Addr().String()
	}
	return ""
}
