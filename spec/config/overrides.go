package config

// For returns the configuration in effect for a repository, given by its name in Repos.
func (c *Config) For(repo string) *Config {
	if own := c.Overrides[repo]; own != nil {
		return own
	}
	return c
}
