// An nginx module with two seeded bugs behind a gate that recovers. The
// directive `seeded;` makes a location answer `?KEY=VALUE` with VALUE.
//
// A value of more than 16 bytes overflows a pool block, and a query without `=`
// dereferences a null pointer. Never load it into a real server.

#include <ngx_config.h>
#include <ngx_core.h>
#include <ngx_http.h>

#include <mvx.h>

enum { ValueSize = 16 };

/// Out of line, or the compiler would reason the null pointer away.
__attribute__((noinline)) u_char *seeded_find_value(const ngx_str_t *query) {
  for (size_t i = 0; i < query->len; ++i)
    if (query->data[i] == '=')
      return query->data + i + 1;
  return NULL;
}

/// The caller allocates. To a dynamic module nginx's functions are opaque
/// call-outs, and after one the gate could not be undone.
MVX_RECOVER(NGX_ERROR)
MVX_UNTRUSTED static ngx_int_t seeded_parse(const ngx_str_t *query,
                                            ngx_str_t *value) {
  const u_char *end = query->data + query->len;
  for (const u_char *at = seeded_find_value(query); at != end; ++at)
    value->data[value->len++] = ngx_tolower(*at);
  return NGX_OK;
}

static ngx_int_t seeded_handler(ngx_http_request_t *request) {
  ngx_http_complex_value_t reply = {0};
  reply.value.data = ngx_pnalloc(request->pool, ValueSize);
  if (!reply.value.data || seeded_parse(&request->args, &reply.value) != NGX_OK)
    return NGX_HTTP_INTERNAL_SERVER_ERROR;
  return ngx_http_send_response(request, NGX_HTTP_OK, NULL, &reply);
}

static char *seeded_directive(ngx_conf_t *configuration, ngx_command_t *command,
                              void *unused) {
  ngx_http_core_loc_conf_t *location =
      ngx_http_conf_get_module_loc_conf(configuration, ngx_http_core_module);
  location->handler = seeded_handler;
  return NGX_CONF_OK;
}

static ngx_command_t seeded_commands[] = {
    {.name = ngx_string("seeded"),
     .type = NGX_HTTP_LOC_CONF | NGX_CONF_NOARGS,
     .set = seeded_directive},
    ngx_null_command,
};

static ngx_http_module_t seeded_context;

ngx_module_t seeded_module = {
    NGX_MODULE_V1,
    .ctx = &seeded_context,
    .commands = seeded_commands,
    .type = NGX_HTTP_MODULE,
};

// What load_module looks for.
ngx_module_t *ngx_modules[] = {&seeded_module, NULL};
char *ngx_module_names[] = {"seeded_module", NULL};
