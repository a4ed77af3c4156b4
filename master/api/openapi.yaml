openapi: 3.0.3
info:
  title: Natron's HTTP API
  version: "1"
  description: >-
    Salt's rest_cherrypy routes, webhooks, runs, failed reactions, health and metrics. What is described as JSON is sent as
    YAML to a caller who accepts application/x-yaml. Any route answers 403 to an address outside authorized_ips. The routes
    below /console belong to the console, and may change with it.
security:
  - header: []
  - bearer: []
  - cookie: []
paths:
  /:
    get:
      operationId: welcome
      summary: List the client types.
      security: []
      responses:
        '200':
          description: The client types.
          content: {application/json: {schema: {type: object, required: [return, clients], properties: {return: {type: string}, clients: {type: array, items: {type: string}}}}}}
    post:
      operationId: runCommands
      summary: Run commands in order.
      requestBody: {$ref: '#/components/requestBodies/Commands'}
      responses:
        '200': {$ref: '#/components/responses/Results'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
        '504': {$ref: '#/components/responses/Timeout'}
  /run:
    post:
      operationId: runWithCredentials
      summary: Run commands, each of which may carry a token, or an eauth, username and password.
      security: [{header: []}, {bearer: []}, {cookie: []}, {}]
      requestBody: {$ref: '#/components/requestBodies/Commands'}
      responses:
        '200': {$ref: '#/components/responses/Results'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '429': {$ref: '#/components/responses/TooManyRequests'}
        '503': {$ref: '#/components/responses/Unavailable'}
        '504': {$ref: '#/components/responses/Timeout'}
  /login:
    get:
      operationId: askForLogin
      summary: Ask to log in.
      security: []
      responses:
        '200':
          description: A request to log in.
          content: {application/json: {schema: {$ref: '#/components/schemas/Message'}}}
    post:
      operationId: login
      summary: Log in, and set the cookie and the header X-Auth-Token.
      security: []
      requestBody: {$ref: '#/components/requestBodies/Password'}
      responses:
        '200':
          description: The login.
          content: {application/json: {schema: {type: object, required: [return], properties: {return: {type: array, items: {$ref: '#/components/schemas/Login'}}}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '429': {$ref: '#/components/responses/TooManyRequests'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /login/methods:
    get:
      operationId: listMethods
      summary: List the ways to log in.
      security: []
      responses:
        '200':
          description: The back ends that take a password, and single sign-on if there is any.
          content:
            application/json:
              schema:
                type: object
                required: [return]
                properties:
                  return:
                    type: object
                    required: [password, oidc]
                    properties:
                      password: {type: array, items: {type: string}}
                      oidc: {type: object, nullable: true, required: [label, url], properties: {label: {type: string}, url: {type: string}}}
  /login/oidc:
    get:
      operationId: beginSignOn
      summary: Send a browser to the sign-on provider.
      security: []
      parameters:
        - {name: to, in: query, description: "The console's page to return to, such as #/runs.", schema: {type: string}}
        - {name: challenge, in: query, description: "A command's PKCE challenge, of the method S256. The code then goes to the command.", schema: {type: string}}
        - {name: port, in: query, description: "The port on 127.0.0.1 that gets state, and code or error. Without it the code is shown.", schema: {type: integer}}
        - {name: state, in: query, description: "What that port gets back.", schema: {type: string, maxLength: 128}}
      responses:
        '303': {$ref: '#/components/responses/Redirect'}
        '400': {$ref: '#/components/responses/SignOnPage'}
        '404': {$ref: '#/components/responses/SignOnPage'}
        '503': {$ref: '#/components/responses/SignOnPage'}
  /login/oidc/callback:
    get:
      operationId: finishSignOn
      summary: Receive a browser from the provider. It gets the cookie of a login, or is sent on to the command with the code.
      security: []
      parameters:
        - {name: state, in: query, required: true, schema: {type: string}}
        - {name: code, in: query, schema: {type: string}}
        - {name: error, in: query, schema: {type: string}}
      responses:
        '200': {$ref: '#/components/responses/SignOnPage'}
        '303': {$ref: '#/components/responses/Redirect'}
        '400': {$ref: '#/components/responses/SignOnPage'}
        '401': {$ref: '#/components/responses/SignOnPage'}
        '404': {$ref: '#/components/responses/SignOnPage'}
        '503': {$ref: '#/components/responses/SignOnPage'}
  /login/oidc/token:
    post:
      operationId: tradeCode
      summary: Log in with the code of a command's sign-on, and the verifier of its challenge.
      security: []
      requestBody:
        required: true
        content:
          application/json: {schema: {type: object, required: [code, verifier], properties: {code: {type: string}, verifier: {type: string}, token_expire: {type: number}}}}
      responses:
        '200':
          description: The login.
          content: {application/json: {schema: {type: object, required: [return], properties: {return: {$ref: '#/components/schemas/Login'}}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /token:
    post:
      operationId: makeTokens
      summary: Log in without a cookie.
      security: []
      requestBody: {$ref: '#/components/requestBodies/Password'}
      responses:
        '200':
          description: A login for each item of the body.
          content: {application/json: {schema: {type: array, items: {$ref: '#/components/schemas/Login'}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '429': {$ref: '#/components/responses/TooManyRequests'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /logout:
    post:
      operationId: logout
      summary: End a login and its streams.
      responses:
        '200':
          description: The login has ended.
          content: {application/json: {schema: {$ref: '#/components/schemas/Message'}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /minions:
    get:
      operationId: listMinions
      summary: Run grains.items on every minion.
      responses:
        '200': {$ref: '#/components/responses/Results'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '503': {$ref: '#/components/responses/Unavailable'}
    post:
      operationId: startJobs
      summary: Start jobs as the client local_async.
      requestBody: {$ref: '#/components/requestBodies/Commands'}
      responses:
        '202':
          description: The jobs are stored.
          content: {application/json: {schema: {$ref: '#/components/schemas/StartedJobs'}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /minions/{id}:
    get:
      operationId: showMinion
      summary: Run grains.items on some minions.
      parameters:
        - {name: id, in: path, required: true, description: "An id, or a glob of ids.", schema: {type: string}}
      responses:
        '200': {$ref: '#/components/responses/Results'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /jobs:
    get:
      operationId: listJobs
      summary: List the jobs that are kept.
      responses:
        '200':
          description: The jobs by id.
          content: {application/json: {schema: {type: object, required: [return], properties: {return: {type: array, items: {type: object, additionalProperties: {$ref: '#/components/schemas/Job'}}}}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /jobs/{jid}:
    get:
      operationId: showJob
      summary: Show a job and its returns.
      parameters:
        - {$ref: '#/components/parameters/jid'}
      responses:
        '200':
          description: The job, and the answers by minion. For a job that is not kept, info has only jid, Error and an empty Result.
          content: {application/json: {schema: {type: object, required: [return, info], properties: {return: {type: array, items: {type: object}}, info: {type: array, items: {type: object, required: [jid, Result], description: "A Job, with its id."}}}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /keys:
    get:
      operationId: listKeys
      summary: List the ids of keys by state.
      responses:
        '200':
          description: Ids by state.
          content: {application/json: {schema: {type: object, required: [return], properties: {return: {type: object, additionalProperties: {type: array, items: {type: string}}}}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '503': {$ref: '#/components/responses/Unavailable'}
    post:
      operationId: makeKey
      summary: Make and accept a minion's key.
      security: [{header: []}, {bearer: []}, {cookie: []}, {}]
      requestBody: {$ref: '#/components/requestBodies/NewKey'}
      responses:
        '200':
          description: An archive of minion.key and minion.pub.
          content: {application/x-tar: {schema: {type: string}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '429': {$ref: '#/components/responses/TooManyRequests'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /keys/{id}:
    get:
      operationId: showKey
      summary: Show the fingerprints of keys.
      parameters:
        - {name: id, in: path, required: true, description: "An id, or a glob of ids.", schema: {type: string}}
      responses:
        '200':
          description: Fingerprints by state and id.
          content: {application/json: {schema: {type: object, required: [return], properties: {return: {type: object, additionalProperties: {type: object}}}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /events:
    get:
      operationId: streamEvents
      summary: Follow events.
      security: [{header: []}, {bearer: []}, {cookie: []}, {}]
      parameters:
        - {name: tag, in: query, description: "A glob of tags.", schema: {type: string}}
        - {name: user, in: query, description: "A glob of the events' user.", schema: {type: string}}
        - {name: where, in: query, description: "A condition over tag, data, id, user and grains.", schema: {type: string}}
        - {name: expr, in: query, description: "The same as where.", schema: {type: string}}
        - {name: Last-Event-ID, in: header, description: "The seq after which to begin. 0 is before the oldest event.", schema: {type: integer}}
        - {name: after, in: query, description: "The same as Last-Event-ID.", schema: {type: integer}}
        - {name: token, in: query, description: "A token, for clients that cannot set a header.", schema: {type: string}}
        - {name: salt_token, in: query, description: "The same as token.", schema: {type: string}}
      responses:
        '200':
          description: Server-sent events with the fields tag, data and id.
          content: {text/event-stream: {schema: {type: string}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '409': {$ref: '#/components/responses/Conflict'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /hook:
    post:
      operationId: sendHook
      summary: Send the event salt/netapi/hook.
      security: [{header: []}, {bearer: []}, {cookie: []}, {}]
      parameters:
        - {$ref: '#/components/parameters/signature'}
        - {$ref: '#/components/parameters/standardSignature'}
        - {$ref: '#/components/parameters/traceparent'}
        - {$ref: '#/components/parameters/delivery'}
      requestBody: {$ref: '#/components/requestBodies/Hook'}
      responses:
        '200':
          description: The event is on disk. The header Natron-Repeat is set if it was before; its id with another body gets 409.
          content: {application/json: {schema: {type: object, required: [success], properties: {success: {type: boolean}}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /hook/{path}:
    post:
      operationId: sendHookToPath
      summary: Send an event whose tag is salt/netapi/hook/ and the path.
      security: [{header: []}, {bearer: []}, {cookie: []}, {}]
      parameters:
        - {name: path, in: path, required: true, description: "The rest of the tag, which may have slashes.", schema: {type: string}}
        - {$ref: '#/components/parameters/signature'}
        - {$ref: '#/components/parameters/standardSignature'}
        - {$ref: '#/components/parameters/traceparent'}
        - {$ref: '#/components/parameters/delivery'}
      requestBody: {$ref: '#/components/requestBodies/Hook'}
      responses:
        '200':
          description: The event is on disk. The header Natron-Repeat is set if it was before; its id with another body gets 409.
          content: {application/json: {schema: {type: object, required: [success], properties: {success: {type: boolean}}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /runs:
    get:
      operationId: listRuns
      summary: List orchestrations, newest first.
      parameters:
        - {name: status, in: query, description: "Only the runs that stand so.", schema: {$ref: '#/components/schemas/RunStatus'}}
        - {name: sls, in: query, description: "A glob of one of their SLS files.", schema: {type: string}}
        - {name: user, in: query, description: "A glob of their user.", schema: {type: string}}
        - {name: key, in: query, description: "A glob of their rule's key.", schema: {type: string}}
        - {name: since, in: query, description: "A time, or how long ago, from which they began.", schema: {type: string}}
        - {name: until, in: query, description: "A time, or how long ago, before which they began.", schema: {type: string}}
        - {name: before, in: query, description: "The id of a run. Only older ones are listed, so a page's last id gives the next page.", schema: {type: string}}
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: The runs, without their steps.
          content: {application/json: {schema: {type: object, required: [return], properties: {return: {type: array, items: {$ref: '#/components/schemas/Run'}}}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /runs/{jid}:
    get:
      operationId: showRun
      summary: Show an orchestration and its steps.
      parameters:
        - {$ref: '#/components/parameters/jid'}
      responses:
        '200':
          description: The run.
          content: {application/json: {schema: {type: object, required: [return], properties: {return: {$ref: '#/components/schemas/Run'}}}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /runs/{jid}/approve:
    post:
      operationId: approveRun
      summary: Approve a step that waits for it.
      parameters:
        - {$ref: '#/components/parameters/comment'}
        - {$ref: '#/components/parameters/jid'}
        - {$ref: '#/components/parameters/step'}
        - {$ref: '#/components/parameters/ifVersion'}
      requestBody: {$ref: '#/components/requestBodies/Step'}
      responses:
        '200': {$ref: '#/components/responses/Steered'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /runs/{jid}/deny:
    post:
      operationId: denyRun
      summary: Fail a step that waits for approval.
      parameters:
        - {$ref: '#/components/parameters/comment'}
        - {$ref: '#/components/parameters/jid'}
        - {$ref: '#/components/parameters/step'}
        - {$ref: '#/components/parameters/ifVersion'}
      requestBody: {$ref: '#/components/requestBodies/Step'}
      responses:
        '200': {$ref: '#/components/responses/Steered'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /runs/{jid}/pause:
    post:
      operationId: pauseRun
      summary: Let a run start no further step.
      parameters:
        - {$ref: '#/components/parameters/jid'}
        - {$ref: '#/components/parameters/ifVersion'}
      responses:
        '200': {$ref: '#/components/responses/Steered'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /runs/{jid}/resume:
    post:
      operationId: resumeRun
      summary: Let a paused run go on.
      parameters:
        - {$ref: '#/components/parameters/jid'}
        - {$ref: '#/components/parameters/ifVersion'}
      responses:
        '200': {$ref: '#/components/responses/Steered'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /runs/{jid}/cancel:
    post:
      operationId: cancelRun
      summary: End a run's jobs, and start only its steps with always.
      parameters:
        - {$ref: '#/components/parameters/jid'}
        - {$ref: '#/components/parameters/ifVersion'}
      responses:
        '200': {$ref: '#/components/responses/Steered'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /runs/{jid}/retry:
    post:
      operationId: retryRun
      summary: Run an ended run again from its failed steps.
      parameters:
        - {$ref: '#/components/parameters/jid'}
        - {name: from, in: query, description: "Run this step and all after it again.", schema: {type: string}}
        - {name: failed_only, in: query, description: "Keep every step that succeeded, also after a rollback.", schema: {type: boolean}}
        - {$ref: '#/components/parameters/ifVersion'}
      responses:
        '202': {$ref: '#/components/responses/Steered'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '409': {$ref: '#/components/responses/Conflict'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /pauses:
    get:
      operationId: listPauses
      summary: List what is paused or muted.
      responses:
        '200': {$ref: '#/components/responses/Pauses'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /cli/{method}:
    post:
      operationId: remoteCommand
      summary: A request of a natron command after natron login. It needs the permission of the route that does the same.
      description: The bodies are Natron's own messages, and may change between releases. Other programs use the other routes.
      parameters:
        - {name: method, in: path, required: true, schema: {type: string}}
      requestBody:
        content: {application/cbor: {schema: {type: string, format: binary}}}
      responses:
        '200':
          description: The reply.
          content: {application/cbor: {schema: {type: string, format: binary}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '404': {$ref: '#/components/responses/NotFound'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /pause:
    post:
      operationId: pauseMaster
      summary: Hold every reaction, scheduled job, Thorium action and run.
      parameters:
        - {$ref: '#/components/parameters/reason'}
        - {$ref: '#/components/parameters/ifVersion'}
      responses:
        '200': {$ref: '#/components/responses/PauseChanged'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /resume:
    post:
      operationId: resumeMaster
      summary: End the pause of the master.
      parameters:
        - {$ref: '#/components/parameters/drop'}
        - {$ref: '#/components/parameters/ifVersion'}
      responses:
        '200': {$ref: '#/components/responses/PauseChanged'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /rules/{name}/pause:
    post:
      operationId: pauseRule
      summary: Hold the reactions of a rule.
      parameters:
        - {$ref: '#/components/parameters/rule'}
        - {$ref: '#/components/parameters/key'}
        - {$ref: '#/components/parameters/for'}
        - {$ref: '#/components/parameters/reason'}
        - {$ref: '#/components/parameters/ifVersion'}
      responses:
        '200': {$ref: '#/components/responses/PauseChanged'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /rules/{name}/mute:
    post:
      operationId: muteRule
      summary: Drop the reactions of a rule, also those that wait.
      parameters:
        - {$ref: '#/components/parameters/rule'}
        - {$ref: '#/components/parameters/key'}
        - {$ref: '#/components/parameters/for'}
        - {$ref: '#/components/parameters/reason'}
        - {$ref: '#/components/parameters/ifVersion'}
      responses:
        '200': {$ref: '#/components/responses/PauseChanged'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /rules/{name}/resume:
    post:
      operationId: resumeRule
      summary: End the pauses and mutes of a rule.
      parameters:
        - {$ref: '#/components/parameters/rule'}
        - {$ref: '#/components/parameters/key'}
        - {$ref: '#/components/parameters/drop'}
        - {$ref: '#/components/parameters/ifVersion'}
      responses:
        '200': {$ref: '#/components/responses/PauseChanged'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '409': {$ref: '#/components/responses/Conflict'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /rules/{name}/queue:
    get:
      operationId: listQueue
      summary: List the reactions of a rule that wait.
      parameters:
        - {$ref: '#/components/parameters/rule'}
        - {$ref: '#/components/parameters/key'}
        - {$ref: '#/components/parameters/earliest'}
      responses:
        '200': {$ref: '#/components/responses/Queue'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /rules/{name}/drop:
    post:
      operationId: dropQueue
      summary: Drop the reactions of a rule that wait.
      parameters:
        - {$ref: '#/components/parameters/rule'}
        - {$ref: '#/components/parameters/key'}
      responses:
        '200': {$ref: '#/components/responses/PauseChanged'}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /connections:
    get:
      operationId: listConnections
      summary: List the sources and sinks, with their state and lag.
      responses:
        '200':
          description: The sources and then the sinks, each by name.
          content: {application/json: {schema: {type: object, required: [return], properties: {return: {type: array, items: {$ref: '#/components/schemas/Connection'}}}}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /reactions/failed:
    get:
      operationId: listFailedReactions
      summary: List the failures of reactions that are neither retried nor dismissed, oldest first.
      parameters:
        - {$ref: '#/components/parameters/limit'}
      responses:
        '200':
          description: A row for each failure.
          content: {application/json: {schema: {type: object, required: [return], properties: {return: {type: array, items: {$ref: '#/components/schemas/Failure'}}}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /reactions/dismiss:
    post:
      operationId: dismissReactions
      summary: Take failed reactions off the list without a retry. They stay in the log.
      parameters:
        - {name: reactions, in: query, description: "Up to 1,000 numbers with commas, or a list in the body.", schema: {type: string}}
      responses:
        '200':
          description: How many of them were open.
          content: {application/json: {schema: {type: object, required: [return], properties: {return: {type: object, required: [dismissed], properties: {dismissed: {type: integer}}}}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '406': {$ref: '#/components/responses/NotAcceptable'}
        '413': {$ref: '#/components/responses/TooLarge'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /reactions/{id}/retry:
    post:
      operationId: retryReaction
      summary: Repeat what failed of a reaction.
      parameters:
        - {name: id, in: path, required: true, description: "The reaction's number.", schema: {type: integer}}
        - {name: exact, in: query, description: "Refuse if this failure has been retried, instead of retrying the failure of that retry.", schema: {type: boolean, default: false}}
      responses:
        '202':
          description: The retry is stored.
          content: {application/json: {schema: {type: object, required: [return], properties: {return: {$ref: '#/components/schemas/Retry'}}}}}
        '400': {$ref: '#/components/responses/BadRequest'}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '409': {$ref: '#/components/responses/Conflict'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /healthz:
    get:
      operationId: health
      summary: Tell that the process is alive.
      security: []
      responses:
        '200':
          description: It is.
          content: {application/json: {schema: {$ref: '#/components/schemas/Message'}}}
  /readyz:
    get:
      operationId: readiness
      summary: Tell whether this master can serve requests.
      security: []
      responses:
        '200':
          description: It can.
          content: {application/json: {schema: {$ref: '#/components/schemas/Message'}}}
        '503': {$ref: '#/components/responses/Unavailable'}
  /metrics:
    get:
      operationId: metrics
      summary: Read the metrics.
      responses:
        '200':
          description: Prometheus' text format.
          content: {text/plain: {schema: {type: string}}}
        '401': {$ref: '#/components/responses/Unauthorized'}
        '403': {$ref: '#/components/responses/Forbidden'}
        '503': {$ref: '#/components/responses/Unavailable'}
  /openapi.yaml:
    get:
      operationId: describeAPI
      summary: Read this file.
      security: []
      responses:
        '200':
          description: This file.
          content: {application/yaml: {schema: {type: string}}}
components:
  securitySchemes:
    header: {type: apiKey, in: header, name: X-Auth-Token}
    bearer: {type: http, scheme: bearer}
    cookie: {type: apiKey, in: cookie, name: session_id}
  parameters:
    jid: {name: jid, in: path, required: true, description: "The id of a job or a run.", schema: {type: string}}
    step: {name: step, in: query, description: "The step's address, if several wait.", schema: {type: string}}
    ifVersion: {name: if_version, in: query, description: "The version of the step, run or pause that is meant, or none for no pause. If that has changed, the answer is 409.", schema: {type: string}}
    comment: {name: comment, in: query, description: "What to record with the answer.", schema: {type: string}}
    limit: {name: limit, in: query, description: "How many of the latest to list.", schema: {type: integer, minimum: 1, default: 100}}
    rule: {name: name, in: path, required: true, description: "The rule's name, with %2F for a slash.", schema: {type: string}}
    key: {name: key, in: query, description: "Only this value of the rule's key.", schema: {type: string}}
    for: {name: for, in: query, description: "The time after which it ends, such as 30m.", schema: {type: string}}
    reason: {name: reason, in: query, description: "Why, for whoever finds it so.", schema: {type: string}}
    drop: {name: drop, in: query, description: "Drop what was held.", schema: {type: boolean, default: false}}
    earliest: {name: limit, in: query, description: "How many of the earliest to list.", schema: {type: integer, minimum: 1, default: 1000}}
    signature: {name: X-Hub-Signature-256, in: header, description: "sha256= and the body's HMAC in hexadecimal, in place of a token.", schema: {type: string}}
    standardSignature: {name: webhook-signature, in: header, description: "The signatures of Standard Webhooks, with webhook-id and webhook-timestamp, in place of a token.", schema: {type: string}}
    traceparent: {name: traceparent, in: header, description: "The W3C trace that the event belongs to.", schema: {type: string}}
    delivery: {name: X-GitHub-Delivery, in: header, description: "An id that is stored once. webhook-id, Idempotency-Key, X-Gitea-Delivery and X-Delivery-Id serve too.", schema: {type: string}}
  requestBodies:
    Commands:
      required: true
      content:
        application/json: {schema: {$ref: '#/components/schemas/Commands'}}
        application/x-yaml: {schema: {$ref: '#/components/schemas/Commands'}}
        application/x-www-form-urlencoded: {schema: {$ref: '#/components/schemas/Command'}}
    Password:
      required: true
      content:
        application/json: {schema: {$ref: '#/components/schemas/Password'}}
        application/x-yaml: {schema: {$ref: '#/components/schemas/Password'}}
        application/x-www-form-urlencoded: {schema: {$ref: '#/components/schemas/Password'}}
    NewKey:
      required: true
      content:
        application/json: {schema: {$ref: '#/components/schemas/NewKey'}}
        application/x-yaml: {schema: {$ref: '#/components/schemas/NewKey'}}
        application/x-www-form-urlencoded: {schema: {$ref: '#/components/schemas/NewKey'}}
    Step:
      content:
        application/json: {schema: {type: object, properties: {step: {type: string}, comment: {type: string}}}}
        application/x-yaml: {schema: {type: object, properties: {step: {type: string}, comment: {type: string}}}}
        application/x-www-form-urlencoded: {schema: {type: object, properties: {step: {type: string}, comment: {type: string}}}}
    Hook:
      description: With the ce- headers of a CloudEvent in binary mode, the body may be of any type.
      content:
        application/cloudevents+json: {schema: {type: object, required: [specversion, id, source, type]}}
        application/cloudevents-batch+json: {schema: {type: array, maxItems: 1000, items: {type: object, required: [specversion, id, source, type]}}}
        application/json: {schema: {}}
        application/x-yaml: {schema: {}}
        application/x-www-form-urlencoded: {schema: {type: object}}
        text/plain: {schema: {type: string}}
  responses:
    Results:
      description: An item for each command, or for each minion of a local_batch.
      headers:
        Natron-Retcode:
          description: 0 if everything succeeded, 1 if something failed or gave no answer, 2 if a target matched nobody.
          schema: {type: integer}
      content: {application/json: {schema: {type: object, required: [return], properties: {return: {type: array, items: {}}}}}}
    Pauses:
      description: The pauses and mutes. The master's own has no rule.
      content: {application/json: {schema: {type: object, required: [return], properties: {return: {type: array, items: {$ref: '#/components/schemas/Pause'}}}}}}
    PauseChanged:
      description: The change is committed.
      content: {application/json: {schema: {type: object, required: [return], properties: {return: {$ref: '#/components/schemas/PauseChange'}}}}}
    Queue:
      description: The reactions, the earliest first.
      content: {application/json: {schema: {type: object, required: [return], properties: {return: {type: array, items: {$ref: '#/components/schemas/WaitingReaction'}}}}}}
    Steered:
      description: The word is stored, as the runner job that is named.
      content: {application/json: {schema: {type: object, required: [return], properties: {return: {$ref: '#/components/schemas/Steering'}}}}}
    BadRequest:
      description: The request is malformed, or its client type is disabled.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    Unauthorized:
      description: There is no valid token, password or signature. On Salt's routes it also means that the caller lacks the permission.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    Forbidden:
      description: The caller lacks the permission, or a page of another origin made the request.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    NotFound:
      description: There is no such job or run.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    Redirect:
      description: The header Location says where the browser goes next.
      content: {text/plain: {schema: {type: string}}}
    SignOnPage:
      description: A page with the code to paste, or with why the sign-on failed.
      content: {text/html: {schema: {type: string}}}
    NotAcceptable:
      description: The body's type is not one that is read.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    Conflict:
      description: What is asked for does not fit the present state.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    TooLarge:
      description: The body is larger than max_request_body_size.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    TooManyRequests:
      description: There were too many wrong passwords. Retry-After says for how long.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    Unavailable:
      description: No master answers, or the store is full.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
    Timeout:
      description: The command's timeout has passed, and its job goes on.
      content: {application/json: {schema: {$ref: '#/components/schemas/Error'}}}
  schemas:
    Message: {type: object, required: [return], properties: {return: {type: string}}}
    Error: {type: object, required: [status, return], properties: {status: {type: integer}, return: {type: string}}}
    Password:
      type: object
      required: [eauth, username, password]
      properties:
        eauth: {type: string, description: A back end that external_auth names.}
        username: {type: string}
        password: {type: string, format: password}
        token_expire: {type: number, description: "Seconds, if token_expire_user_override lets the user choose."}
    Login:
      type: object
      required: [token, start, expire, eauth]
      additionalProperties: false
      properties:
        token: {type: string}
        start: {type: number}
        expire: {type: number}
        eauth: {type: string}
        user: {type: string, description: From /login.}
        name: {type: string, description: From /token.}
        perms: {description: "The permission list, or an empty map for none."}
    Commands:
      oneOf:
        - {$ref: '#/components/schemas/Command'}
        - {type: array, maxItems: 1000, items: {$ref: '#/components/schemas/Command'}}
    Command:
      type: object
      description: Further keys are keyword arguments of a runner or a wheel function.
      required: [fun]
      properties:
        client: {type: string, enum: [local, local_async, local_batch, local_subset, runner, runner_async, wheel, wheel_async]}
        fun: {type: string}
        arg: {description: "A list of arguments, or one."}
        kwarg: {type: object}
        tgt: {description: "Text, or a list of ids."}
        tgt_type: {type: string, default: glob}
        timeout: {type: number, description: "Seconds in which a minion must start the job, or that a runner is waited for."}
        full_return: {type: boolean}
        batch: {description: "A number of minions, or a percentage."}
        batch_wait: {type: number}
        failhard: {type: boolean}
        subset: {type: integer, default: 3}
        ret: {type: string}
        metadata: {}
    NewKey:
      type: object
      required: [mid]
      properties: {mid: {type: string}, force: {type: boolean}}
    StartedJobs:
      type: object
      required: [return, _links]
      properties:
        return:
          type: array
          items:
            type: object
            description: Empty if the target matched nobody.
            additionalProperties: false
            properties:
              jid: {type: string}
              minions: {type: array, items: {type: string}}
              missing: {type: array, items: {type: string}}
        _links: {type: object, properties: {jobs: {type: array, items: {type: object, properties: {href: {type: string}}}}}}
    Job:
      type: object
      required: [Function, Arguments, Target, Target-type, User, StartTime]
      properties:
        Function: {type: string}
        Arguments: {type: array, items: {}}
        Target: {}
        Target-type: {type: string}
        User: {type: string}
        StartTime: {type: string}
        Minions: {type: array, items: {type: string}}
        Result: {type: object, description: "By minion: return, retcode, success and verdict."}
    RunStatus: {type: string, enum: [running, waiting, paused, succeeded, failed, cancelled]}
    Time: {type: string, format: date-time, nullable: true}
    Wait:
      type: object
      nullable: true
      description: What a step or a run waits for.
      properties:
        deadline: {$ref: '#/components/schemas/Time'}
        question: {type: string}
        approvers: {type: array, items: {type: string}}
        not_requester: {type: boolean}
        lock: {type: string}
        holder: {type: object, properties: {jid: {type: string}, step: {type: string, nullable: true}}}
        tag: {type: string}
        missing: {type: array, items: {type: string}}
    Run:
      type: object
      required: [jid, status, mods, user, test, started, ended]
      additionalProperties: false
      properties:
        jid: {type: string}
        status: {$ref: '#/components/schemas/RunStatus'}
        mods: {type: array, items: {type: string}}
        user: {type: string}
        test: {type: boolean}
        started: {$ref: '#/components/schemas/Time'}
        ended: {$ref: '#/components/schemas/Time'}
        cancelling: {type: boolean, description: "True from a cancel to the run's end. The status says meanwhile what its last steps do."}
        history:
          type: array
          description: The latest 200 commands that it has taken, oldest first.
          items:
            type: object
            properties:
              action: {type: string, enum: [approve, deny, pause, resume, cancel, retry, deadline]}
              user: {type: string}
              time: {$ref: '#/components/schemas/Time'}
              step: {type: string, nullable: true, description: The address of the step that was approved or denied.}
              comment: {type: string}
              with_master: {type: boolean, description: "It was the whole master that was paused or resumed."}
        rule: {type: string, nullable: true, description: The rule whose reaction began it or its parent.}
        key: {type: string, nullable: true, description: The value of that rule's key.}
        parent: {type: string, nullable: true, description: The run that nests it.}
        url: {type: string, nullable: true, description: Its page in the console.}
        pillar: {type: object, description: "The inline pillar, with secrets masked."}
        wait: {$ref: '#/components/schemas/Wait'}
        saltenv: {type: string}
        lock: {type: string}
        notes: {type: array, items: {type: string}}
        job: {type: string, description: The runner job that the run's end answers.}
        version: {type: string, description: "For if_version. It changes when the run is paused, resumed, cancelled or retried, and when it ends."}
        steps: {type: array, items: {$ref: '#/components/schemas/Step'}}
        earlier_attempts:
          type: array
          description: How the run stood before each retry, with the steps that the retry did not keep.
          items:
            type: object
            properties:
              status: {$ref: '#/components/schemas/RunStatus'}
              ended: {$ref: '#/components/schemas/Time'}
              retried_by: {type: string}
              steps: {type: array, items: {$ref: '#/components/schemas/Step'}}
    Step:
      type: object
      description: A step that has ended also has the other keys of its result.
      required: [id, function, name, status, result, changes, comment, started, ended, attempts, jobs, runs, needs]
      properties:
        id: {type: string}
        address: {type: string, description: "What the parameters step and from call it: its id, or ID/NAME if steps share that."}
        function: {type: string}
        name: {}
        status: {type: string}
        version: {type: string, description: "For if_version, while the step waits for approval."}
        waits_for: {type: string, enum: [lock, event, approval, retry]}
        result: {type: boolean, nullable: true}
        changes: {type: object}
        comment: {}
        started: {$ref: '#/components/schemas/Time'}
        ended: {$ref: '#/components/schemas/Time'}
        attempts: {type: integer}
        earlier_attempts:
          type: array
          description: The attempts that its retry has followed with another.
          items:
            type: object
            properties:
              attempt: {type: integer}
              status: {type: string}
              comment: {type: string}
              ended: {$ref: '#/components/schemas/Time'}
              jobs: {type: array, items: {type: string}}
        target: {nullable: true}
        arguments: {type: object, description: "Those beside name and tgt, with secrets masked."}
        wait: {$ref: '#/components/schemas/Wait'}
        parallel: {type: boolean}
        answered: {type: integer}
        targets: {type: integer}
        jobs: {type: array, items: {type: string}}
        runs: {type: array, items: {type: string}}
        needs:
          type: array
          description: Requisites, each on the step at a position in the list.
          items: {type: object, required: [kind, 'on'], properties: {kind: {type: string}, 'on': {type: integer}}}
    Pause:
      type: object
      required: [rule, key, state, user, reason, since, until, held, text]
      properties:
        rule: {type: string}
        key: {type: string}
        state: {type: string, enum: [paused, muted]}
        user: {type: string}
        reason: {type: string}
        since: {type: string, format: date-time}
        until: {type: string, description: "A time, or empty if it does not end by itself."}
        held: {type: object, additionalProperties: {type: integer}}
        version: {type: string, description: For if_version.}
        text: {type: string}
    PauseChange:
      type: object
      required: [changed, dropped, comment]
      properties: {changed: {type: boolean}, dropped: {type: integer}, comment: {type: string}}
    WaitingReaction:
      type: object
      required: [reaction, time, rule, key, tag, seq, waits_for]
      properties:
        reaction: {type: integer}
        time: {type: string, format: date-time}
        rule: {type: string}
        key: {type: string}
        tag: {type: string}
        seq: {type: integer}
        waits_for: {type: string, enum: [resume, turn]}
        item: {type: integer, description: "The number of its item, if the rule has for_each."}
    Steering: {type: object, required: [jid, job], properties: {jid: {type: string}, job: {type: string}}}
    Connection:
      type: object
      required: [kind, name, driver, state, since, lag, lag_seconds, events, refused, failures, last_error, last_error_time]
      additionalProperties: false
      properties:
        kind: {type: string, enum: [source, sink]}
        name: {type: string}
        driver: {type: string}
        state: {type: string, enum: [starting, up, down, throttled, removed]}
        since: {type: string, nullable: true}
        lag: {type: integer, nullable: true}
        lag_seconds: {type: number, nullable: true}
        events: {type: integer}
        refused: {type: integer}
        failures: {type: integer}
        last_error: {type: string, nullable: true}
        last_error_time: {type: string, nullable: true}
    Failure:
      type: object
      required: [reaction, rule, file, line, cause, tag, seq, time]
      additionalProperties: false
      properties:
        reaction: {type: integer}
        rule: {type: string}
        file: {type: string}
        line: {type: integer}
        cause: {type: string}
        id: {type: string, description: "The entry of the file that failed, if it was one."}
        item: {type: integer, description: "The number of the item, if the rule has for_each."}
        tag: {type: string}
        seq: {type: integer, description: The event's.}
        time: {$ref: '#/components/schemas/Time'}
    Retry:
      type: object
      required: [reaction, retry]
      properties:
        reaction: {type: integer}
        retry: {type: integer, description: "The new reaction, or 0 if the rule does not react now."}
