openapi: 3.0.3
info:
  title: loop control API
  version: "1"
  description: |
    HTTP on the Unix socket `<stateDir>/control.sock`, which only its owner can open.
    A session's own socket, `$THE_LOOP_SOCKET`, serves only the agent's verbs and the nudge. It ignores
    `agent`, and answers `not-yours` to other routes and to a write on another item's ticket.
    Every change is a ledger event that names the caller. Text from GitHub has its
    control characters spelled out. A request is at most 1 MiB and has no unknown fields.

paths:
  /api/v1/health:
    get:
      operationId: getHealth
      summary: Say which daemon this is.
      responses:
        "200": {$ref: "#/components/responses/Health"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sessions/stale:
    get:
      operationId: listStaleSessions
      summary: Name the sessions that a restart would give another environment.
      responses:
        "200": {$ref: "#/components/responses/Stale"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/github:
    get:
      operationId: checkGitHub
      summary: Say what keeps the daemon from using GitHub now.
      responses:
        "200": {$ref: "#/components/responses/GitHub"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sessions/nudge:
    post:
      operationId: nudgeSession
      summary: Have the daemon look at a session now. Records nothing.
      requestBody: {$ref: "#/components/requestBodies/Target"}
      responses:
        "200": {$ref: "#/components/responses/Empty"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sessions/start:
    post:
      operationId: startSession
      summary: Start work on a ticket, and record how it stands.
      requestBody: {$ref: "#/components/requestBodies/Target"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sessions/stop:
    post:
      operationId: stopSession
      summary: End the agent and cancel what waits for it.
      requestBody: {$ref: "#/components/requestBodies/Target"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sessions/pause:
    post:
      operationId: pauseSession
      summary: Hold events for the agent.
      requestBody: {$ref: "#/components/requestBodies/Target"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sessions/resume:
    post:
      operationId: resumeSession
      summary: Deliver what was held.
      requestBody: {$ref: "#/components/requestBodies/Target"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sessions/retry:
    post:
      operationId: retrySession
      summary: Send again what was given up, and forward CI failures again.
      requestBody: {$ref: "#/components/requestBodies/Target"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sessions/cleanup:
    post:
      operationId: cleanupSession
      summary: Remove a stopped item's worktree, whatever is in it.
      requestBody: {$ref: "#/components/requestBodies/Target"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sessions/restart:
    post:
      operationId: restartSession
      summary: Launch the agent again and resume its conversation.
      requestBody: {$ref: "#/components/requestBodies/Target"}
      responses:
        "200": {$ref: "#/components/responses/Outcome"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/grants/revoke:
    post:
      operationId: revokeGrant
      summary: Withdraw a permission that a person has given for good.
      requestBody: {$ref: "#/components/requestBodies/RevokeRequest"}
      responses:
        "200": {$ref: "#/components/responses/Empty"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sessions/log:
    post:
      operationId: readSessionLog
      summary: Read what an item's agent has said and run, with secrets masked. It is for the operator.
      requestBody: {$ref: "#/components/requestBodies/SessionLogRequest"}
      responses:
        "200": {$ref: "#/components/responses/SessionLog"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sessions/submit:
    post:
      operationId: submitStep
      summary: Ask to end the present step of the item's workflow. It approves nothing.
      requestBody: {$ref: "#/components/requestBodies/SubmitRequest"}
      responses:
        "200": {$ref: "#/components/responses/Submitted"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/sessions/ask:
    post:
      operationId: askSession
      summary: Post a question. The item waits until an authorized reply.
      requestBody: {$ref: "#/components/requestBodies/TextRequest"}
      responses:
        "200": {$ref: "#/components/responses/Posted"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/tickets/comment:
    post:
      operationId: commentOnTicket
      summary: Post a comment.
      requestBody: {$ref: "#/components/requestBodies/TextRequest"}
      responses:
        "200": {$ref: "#/components/responses/Posted"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/tickets/show:
    post:
      operationId: showTicket
      summary: Read a ticket and its thread.
      requestBody: {$ref: "#/components/requestBodies/ShowRequest"}
      responses:
        "200": {$ref: "#/components/responses/Ticket"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/pulls/create:
    post:
      operationId: createPull
      summary: Open a pull request, or find the branch's open one, and link it to the item.
      requestBody: {$ref: "#/components/requestBodies/CreateRequest"}
      responses:
        "200": {$ref: "#/components/responses/Linked"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/pulls/edit:
    post:
      operationId: editPull
      summary: Change a pull request's title, body or base. An agent may change only its item's.
      requestBody: {$ref: "#/components/requestBodies/EditRequest"}
      responses:
        "200": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/pulls/ready:
    post:
      operationId: readyPull
      summary: Take a pull request out of draft. An agent may change only its item's.
      requestBody: {$ref: "#/components/requestBodies/PullRequest"}
      responses:
        "200": {$ref: "#/components/responses/Changed"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/pulls/link:
    post:
      operationId: linkPull
      summary: Link a pull request to the item.
      requestBody: {$ref: "#/components/requestBodies/PullRequest"}
      responses:
        "200": {$ref: "#/components/responses/Linked"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/pulls/reply:
    post:
      operationId: replyOnPull
      summary: Reply in a review thread, and resolve it if asked.
      requestBody: {$ref: "#/components/requestBodies/ReplyRequest"}
      responses:
        "200": {$ref: "#/components/responses/Posted"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/pulls/status:
    post:
      operationId: getPullStatus
      summary: Read a pull request's checks and reviews.
      requestBody: {$ref: "#/components/requestBodies/StatusRequest"}
      responses:
        "200": {$ref: "#/components/responses/PullStatus"}
        default: {$ref: "#/components/responses/Error"}
  /api/v1/pulls/logs:
    post:
      operationId: getPullLogs
      summary: Read what led up to the failure in each failed job's log.
      requestBody: {$ref: "#/components/requestBodies/LogsRequest"}
      responses:
        "200": {$ref: "#/components/responses/PullLogs"}
        default: {$ref: "#/components/responses/Error"}

components:
  requestBodies:
    Target:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/Target"}}}
    RevokeRequest:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/RevokeRequest"}}}
    SessionLogRequest:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/SessionLogRequest"}}}
    SubmitRequest:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/SubmitRequest"}}}
    TextRequest:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/TextRequest"}}}
    ShowRequest:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/ShowRequest"}}}
    CreateRequest:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/CreateRequest"}}}
    EditRequest:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/EditRequest"}}}
    PullRequest:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/PullRequest"}}}
    ReplyRequest:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/ReplyRequest"}}}
    StatusRequest:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/StatusRequest"}}}
    LogsRequest:
      required: true
      content: {application/json: {schema: {$ref: "#/components/schemas/LogsRequest"}}}

  responses:
    Health:
      description: The daemon.
      content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}
    SessionLog:
      description: A part of the log.
      content: {application/json: {schema: {$ref: "#/components/schemas/SessionLog"}}}
    Stale:
      description: The stale sessions.
      content: {application/json: {schema: {$ref: "#/components/schemas/Stale"}}}
    GitHub:
      description: The state of the token.
      content: {application/json: {schema: {$ref: "#/components/schemas/GitHub"}}}
    Empty:
      description: Done.
      content: {application/json: {schema: {$ref: "#/components/schemas/Empty"}}}
    Outcome:
      description: What was decided. It is a refusal if the first decision, `track` and `link` aside, is `ignore`.
      content: {application/json: {schema: {$ref: "#/components/schemas/Outcome"}}}
    Submitted:
      description: It is in the ledger.
      content: {application/json: {schema: {$ref: "#/components/schemas/Submitted"}}}
    Posted:
      description: It is on GitHub.
      content: {application/json: {schema: {$ref: "#/components/schemas/Posted"}}}
    Ticket:
      description: The ticket.
      content: {application/json: {schema: {$ref: "#/components/schemas/Ticket"}}}
    Linked:
      description: The pull request.
      content: {application/json: {schema: {$ref: "#/components/schemas/Linked"}}}
    Changed:
      description: GitHub has the pull request as it was asked for.
      content: {application/json: {schema: {$ref: "#/components/schemas/Changed"}}}
    PullStatus:
      description: Checks and reviews.
      content: {application/json: {schema: {$ref: "#/components/schemas/PullStatus"}}}
    PullLogs:
      description: The failed jobs.
      content: {application/json: {schema: {$ref: "#/components/schemas/PullLogs"}}}
    Error:
      description: A failure, with a 4xx or 5xx status.
      content: {application/json: {schema: {$ref: "#/components/schemas/Error"}}}

  schemas:
    Item:
      type: string
      description: "`owner/repo#N`, a URL, or a bare number if one repository is configured."
    Agent:
      type: string
      description: The work item of the agent that calls. Absent for a person.
    Pull:
      type: string
      description: >-
        A pull request, written like an item; a bare number is in the item's repository.
        Absent, the item's newest open linked pull request, or the item itself.
    Unrecorded:
      type: string
      description: Why the ledger does not have it, although GitHub does.
    Note:
      type: string
      description: What the caller might not expect, such as that a merge will not close the issue.
    Rest:
      type: string
      description: The body is cut. Send this as `more` for what follows.
    Standing:
      type: string
      enum: [authorized, loop, reviewer, outsider]
      description: How far the author is trusted. Only a review or an inline comment is a reviewer's, and it is advice.
    All:
      type: boolean
      description: Include what unauthorized people wrote.
    Target:
      type: object
      additionalProperties: false
      required: [item]
      properties:
        item: {$ref: "#/components/schemas/Item"}
        agent: {$ref: "#/components/schemas/Agent"}
    RevokeRequest:
      type: object
      additionalProperties: false
      required: [grant]
      properties:
        grant: {type: integer, description: "Its id, as `loop grants list` shows it."}
    SessionLogRequest:
      type: object
      additionalProperties: false
      required: [item]
      properties:
        item: {$ref: "#/components/schemas/Item"}
        after: {$ref: "#/components/schemas/LogPosition"}
        screen: {type: boolean, description: Return the terminal's text instead.}
    LogPosition:
      type: object
      description: How far the log has been read. Pass on the last answer's `next` as it is.
      additionalProperties: false
      properties:
        transcript: {type: string}
        offset: {type: integer}
        ended: {type: integer}
    SessionLog:
      type: object
      additionalProperties: false
      required: [lines, next]
      properties:
        lines:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [kind, text]
            properties:
              id: {type: string, description: The same for a line that the transcript repeats.}
              at: {type: string, format: date-time}
              kind: {type: string, description: "prompt, said or ran."}
              tool: {type: string}
              text: {type: string}
        next: {$ref: "#/components/schemas/LogPosition"}
        more: {type: boolean, description: There is more to read at once.}
        screen: {type: string, description: "The terminal's text, if that was asked for or there is no transcript."}
    SubmitRequest:
      type: object
      additionalProperties: false
      required: [item, text]
      properties:
        item: {$ref: "#/components/schemas/Item"}
        agent: {$ref: "#/components/schemas/Agent"}
        text: {type: string, maxLength: 30000}
    Submitted:
      type: object
      additionalProperties: false
      required: [item, outcome]
      properties:
        item: {type: string}
        outcome: {type: string, enum: [checking, posted, step-done, workflow-done]}
        version: {type: integer, description: "With `posted`: its number among the step's versions."}
    TextRequest:
      type: object
      additionalProperties: false
      required: [item, text]
      properties:
        item: {$ref: "#/components/schemas/Item"}
        agent: {$ref: "#/components/schemas/Agent"}
        text: {type: string}
        answer: {type: boolean, description: "Post where the latest message to the item's agent was written, instead of on the item."}
    ShowRequest:
      type: object
      additionalProperties: false
      required: [item]
      properties:
        item: {$ref: "#/components/schemas/Item"}
        agent: {$ref: "#/components/schemas/Agent"}
        all: {$ref: "#/components/schemas/All"}
        bounded: {type: boolean, description: "Answer with the body and the newest remarks, about 21 KB at most. Absent, with everything."}
        more: {type: string, description: "The `older` or `rest` of an earlier answer. The answer is bounded, and has that part alone."}
        images: {type: boolean, description: "Save authorized people's images in the item's folder."}
    CreateRequest:
      type: object
      additionalProperties: false
      required: [item, title]
      properties:
        item: {$ref: "#/components/schemas/Item"}
        agent: {$ref: "#/components/schemas/Agent"}
        title: {type: string}
        body: {type: string}
        head: {type: string, description: "Absent, the item's branch."}
        base: {type: string, description: "Absent, the base of the item's checkout, else `workspace.base`, else the default branch."}
        draft: {type: boolean}
        no_close: {type: boolean, description: "Add no closing reference."}
    EditRequest:
      type: object
      additionalProperties: false
      required: [item]
      description: What is absent stays as it is.
      properties:
        item: {$ref: "#/components/schemas/Item"}
        agent: {$ref: "#/components/schemas/Agent"}
        pull: {$ref: "#/components/schemas/Pull"}
        title: {type: string}
        body: {type: string}
        base: {type: string}
        no_close: {type: boolean, description: "Do not carry the closing reference over to the new body."}
    PullRequest:
      type: object
      additionalProperties: false
      required: [item]
      properties:
        item: {$ref: "#/components/schemas/Item"}
        agent: {$ref: "#/components/schemas/Agent"}
        pull: {$ref: "#/components/schemas/Pull"}
    ReplyRequest:
      type: object
      additionalProperties: false
      required: [item, comment, text]
      properties:
        item: {$ref: "#/components/schemas/Item"}
        agent: {$ref: "#/components/schemas/Agent"}
        comment: {type: string, description: "The URL or id of any inline comment in the thread."}
        text: {type: string}
        resolve: {type: boolean, description: "Resolve the thread too. With an empty text, only resolve it."}
    StatusRequest:
      type: object
      additionalProperties: false
      required: [item]
      properties:
        item: {$ref: "#/components/schemas/Item"}
        agent: {$ref: "#/components/schemas/Agent"}
        pull: {$ref: "#/components/schemas/Pull"}
        all: {$ref: "#/components/schemas/All"}
    LogsRequest:
      type: object
      additionalProperties: false
      required: [item]
      properties:
        item: {$ref: "#/components/schemas/Item"}
        agent: {$ref: "#/components/schemas/Agent"}
        pull: {$ref: "#/components/schemas/Pull"}
        lines: {type: integer, minimum: 0, maximum: 2000, description: "For each job. Absent, 100."}
    Empty:
      type: object
      additionalProperties: false
    Health:
      type: object
      additionalProperties: false
      required: [version, pid, instance, started]
      properties:
        version: {type: string}
        pid: {type: integer}
        instance: {type: string}
        problem: {type: string, description: Why no commit can be made. Absent if one can.}
        page: {type: string, description: The host and port at which the daemon serves the page. Absent if it serves none.}
        started: {type: string, format: date-time}
    GitHub:
      type: object
      additionalProperties: false
      properties:
        token_error: {type: string, description: Set if GitHub refuses the token.}
        limits:
          type: array
          description: GitHub's rate limits that are in force.
          items:
            type: object
            additionalProperties: false
            required: [what, until]
            properties:
              what: {type: string}
              item: {type: string, description: Set if the limit holds only this item's agent.}
              until: {type: string, format: date-time}
    Stale:
      type: object
      additionalProperties: false
      required: [sessions]
      properties:
        sessions:
          type: array
          items:
            type: object
            additionalProperties: false
            required: [item, names]
            properties:
              item: {type: string}
              names: {type: array, items: {type: string}, description: "The variables that differ, without their values."}
    Outcome:
      type: object
      additionalProperties: false
      required: [item, seq, decisions]
      properties:
        item: {type: string}
        seq: {type: integer, description: "The ledger event."}
        decisions: {type: array, items: {$ref: "#/components/schemas/Decision"}}
    Decision:
      type: object
      additionalProperties: false
      required: [kind, reason]
      properties:
        kind: {type: string}
        item: {type: string}
        reason: {type: string}
    Posted:
      type: object
      additionalProperties: false
      required: [item, url]
      properties:
        item: {type: string}
        url: {type: string}
        unrecorded: {$ref: "#/components/schemas/Unrecorded"}
        unresolved: {type: string, description: "Why the reply's thread was not resolved."}
    Changed:
      type: object
      additionalProperties: false
      required: [pull, url]
      properties:
        pull: {type: string}
        url: {type: string}
        note: {$ref: "#/components/schemas/Note"}
        unrecorded: {$ref: "#/components/schemas/Unrecorded"}
    Linked:
      type: object
      additionalProperties: false
      required: [item, pull, url, created]
      properties:
        item: {type: string}
        pull: {type: string}
        url: {type: string}
        created: {type: boolean, description: "False if it was open already."}
        refused: {type: string, description: "The reason, if it does not belong to the item now."}
        owner: {type: string, description: "The other item that it belongs to."}
        unrecorded: {$ref: "#/components/schemas/Unrecorded"}
        note: {$ref: "#/components/schemas/Note"}
    Ticket:
      type: object
      additionalProperties: false
      required: [item, url, is_pull, state, author, title, body, text, thread, withheld, standing]
      properties:
        item: {type: string}
        url: {type: string}
        is_pull: {type: boolean}
        state: {type: string}
        author: {type: string}
        title: {type: string}
        body: {type: string}
        text: {type: string, enum: [current, at-start, withheld], description: "Which title and body these are."}
        edited: {type: boolean, description: "With at-start, they have changed since."}
        thread: {type: array, items: {$ref: "#/components/schemas/Remark"}}
        withheld: {type: integer, description: "Outsiders' remarks left out of the thread; in a bounded answer, of the part that was read."}
        standing: {$ref: "#/components/schemas/Standing"}
        branch: {type: string, description: "A pull request's, or that of the work on an issue."}
        base: {type: string, description: "The branch that it goes into."}
        fork: {type: boolean, description: "The branch is in another repository."}
        head_repo: {type: string, description: "That repository, unless it was deleted."}
        rest: {$ref: "#/components/schemas/Rest"}
        older: {type: string, description: "There are older remarks. Send this as `more` for them."}
        images: {type: array, items: {$ref: "#/components/schemas/Image"}}
        images_omitted: {type: integer, description: "Images over the limit."}
    Image:
      type: object
      additionalProperties: false
      required: [source]
      properties:
        source: {type: string, description: "Its address in the text."}
        file: {type: string, description: "An absolute path."}
        missing: {type: string, description: "Why there is no file."}
    Remark:
      type: object
      additionalProperties: false
      required: [kind, id, url, author, standing, time, body]
      properties:
        kind: {type: string, enum: [issue_comment, pull_request_review, pull_request_review_comment]}
        id: {type: integer}
        url: {type: string}
        author: {type: string}
        standing: {$ref: "#/components/schemas/Standing"}
        time: {type: string, format: date-time}
        body: {type: string}
        state: {type: string, description: "A review's."}
        path: {type: string}
        line: {type: integer}
        start_line: {type: integer, description: "The first line, if it is on several."}
        side: {type: string, description: "LEFT if the line is in the old file, as a deleted one is; RIGHT if it is in the new."}
        start_side: {type: string, description: "The same for the first line."}
        diff_hunk: {type: string, description: "The diff up to the line. Of a long one, its heading and its end."}
        reply_to: {type: integer, description: "The first comment of its review thread."}
        rest: {$ref: "#/components/schemas/Rest"}
    PullStatus:
      type: object
      additionalProperties: false
      required: [pull, url, state, head, checks, reviews, withheld]
      properties:
        pull: {type: string}
        url: {type: string}
        state: {type: string, enum: [open, draft, merged, closed]}
        head: {type: string}
        checks: {type: array, items: {$ref: "#/components/schemas/Check"}}
        reviews: {type: array, items: {$ref: "#/components/schemas/Remark"}}
        withheld: {type: integer, description: "Reviews whose text is left out."}
        mergeability: {type: string, enum: [conflict, no-conflict, unknown], description: "While it is open. Unknown means that GitHub has not worked it out yet."}
        branch: {type: string}
        base: {type: string, description: "The branch that it goes into."}
        fork: {type: boolean, description: "The branch is in another repository."}
        head_repo: {type: string, description: "That repository, unless it was deleted."}
    Check:
      type: object
      additionalProperties: false
      required: [name, state]
      properties:
        name: {type: string}
        state: {type: string, description: "Its conclusion, or else its status. A job that ran out of time is timed_out, and a workflow that a person must approve is awaiting_approval."}
        url: {type: string}
    PullLogs:
      type: object
      additionalProperties: false
      required: [pull, head, jobs, omitted]
      properties:
        pull: {type: string}
        head: {type: string}
        jobs: {type: array, items: {$ref: "#/components/schemas/JobLog"}}
        omitted: {type: integer, description: "Failed jobs over the limit."}
        unexplained: {type: integer, description: "Cancelled jobs whose reason could not be read, and that may have run out of time."}
    JobLog:
      type: object
      additionalProperties: false
      required: [name, tail]
      properties:
        name: {type: string}
        url: {type: string}
        tail: {type: string, description: "What led up to its errors."}
        missing: {type: string, description: "Why there is no log."}
        state: {type: string, description: "As a check's."}
        title: {type: string, description: "The check's own, or GitHub's note that it ran out of time."}
        summary: {type: string, description: "The start of the check's own, if there is no log."}
        queue_commit: {type: string, description: "It failed on this commit of the merge queue, not on the head."}
    Error:
      type: object
      additionalProperties: false
      required: [code, cause, fix]
      properties:
        code: {type: string, enum: [bad-request, too-large, unknown-route, unknown-field, unknown-repo, not-found, not-yours, not-pushed, too-many-posts, wrong-step, github, unsure, ledger, unchecked]}
        cause: {type: string}
        fix: {type: string}
