package fake

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
)

// Attachment is a file that somebody has dropped into a text.
type Attachment struct {
	Data     []byte
	Redirect string // where its address leads instead, if set
}

var attachmentID = regexp.MustCompile(`00000000-0000-4000-8000-\d{12}`)

// Attach stores a file and returns the address that GitHub puts in the text. As in a
// private repository, it takes the token; the signed address in body_html takes none.
func (s *Server) Attach(a Attachment) string {
	defer s.lock()()
	id := fmt.Sprintf("00000000-0000-4000-8000-%012d", len(s.attachments)+1)
	s.attachments[id] = a
	return s.root + "/user-attachments/assets/" + id
}

func (s *Server) attachment(req *http.Request, token string) *answer {
	id := attachmentID.FindString(req.URL.Path)
	a, ok := s.attachments[id]
	switch {
	case !ok || token == "" && req.URL.Query().Get("jwt") != "signed-"+id:
		return notFound()
	case a.Redirect != "":
		return redirect(http.StatusFound, a.Redirect)
	}
	return &answer{http.StatusOK, http.Header{"Content-Type": {"application/octet-stream"}}, a.Data}
}

// withBodyHTML answers with a text's object, and adds body_html if the request asks for it.
func (c call) withBodyHTML(o object, body string) *answer {
	if strings.Contains(c.Header.Get("Accept"), ".full+json") {
		format := c.s.root + "/storage/user/1/files/%s"
		if c.URL.Host == "api.github.com" { // which only Transport can be asked for
			format = "https://private-user-images.githubusercontent.com/1/2-%s.png"
		}
		html := ""
		for _, id := range attachmentID.FindAllString(body, -1) {
			html += fmt.Sprintf(`<p><img alt="Image" src="`+format+`?v=4&amp;jwt=signed-%[1]s"></p>`, id)
		}
		o["body_html"] = html
	}
	return reply(http.StatusOK, o)
}
