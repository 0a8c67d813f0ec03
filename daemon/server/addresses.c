#include "daemon/server/addresses.h"

bool request_addresses(struct request *request, struct addresses *addresses) {
    json_t *list;
    if (!request_unpack(request, "{so}", "addresses", &list))
        return false;
    addresses->count = json_array_size(list);
    bool valid = json_is_array(list) && addresses->count <= RESOLVE_MAX_ADDRESSES;
    for (size_t i = 0; valid && i < addresses->count; i++) {
        const char *text = json_string_value(json_array_get(list, i));
        valid = text && parse_address(text, &addresses->values[i]);
    }
    if (!valid)
        reply_error(request, DAEMON_ERROR_MALFORMED,
                    "addresses must be a list of at most %d hexadecimal strings",
                    RESOLVE_MAX_ADDRESSES);
    return valid;
}
