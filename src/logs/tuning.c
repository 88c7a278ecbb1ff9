#include "logs/tuning.h"

#include <stdlib.h>

static const struct {
    const char *name;
    size_t offset;
    bool is_share;
} rows[LOGS_SETTING_COUNT] = {
#define LOGS_SETTING(member, option, help)                                                                   \
    {#member, offsetof(mine_settings, member), _Generic(mine_defaults.member, float : true, default : false)},
#include "logs/settings.def"
#undef LOGS_SETTING
};

const char *tuning_name(logs_setting setting) { return rows[setting].name; }

static smew_status overlay(const logs_tuning *tuning, mine_settings *settings, smew_error *err) {
    for (logs_setting i = 0; i < LOGS_SETTING_COUNT; i++) {
        const char *text = tuning->texts[i];
        if (!text) continue;
        char *end, *member = (char *)settings + rows[i].offset;
        double value = strtod(text, &end);
        bool is_number = end > text && !*end && value >= 0 && value <= UINT32_MAX;
        if (!is_number || (!rows[i].is_share && value != (uint32_t)value))
            return err_set(err, SMEW_INVALID, -1, "%s takes %s, and not \"%s\"", rows[i].name,
                           rows[i].is_share ? "a number such as 0.75" : "a whole number", text);
        if (rows[i].is_share)
            memcpy(member, &(float){(float)value}, sizeof(float));
        else
            memcpy(member, &(uint32_t){(uint32_t)value}, sizeof(uint32_t));
    }
    return SMEW_OK;
}

smew_status tuning_apply(const logs_tuning *tuning, mine_settings *settings, smew_error *err) {
    smew_status rc = overlay(tuning, settings, err);
    return rc ? rc : mine_settings_check(settings, err);
}

/* The threshold and the floor limit each other, and a tenant may have its own of the one that is not given.
 */
smew_status logs_check_tuning(const logs_tuning *tuning, smew_error *err) {
    mine_settings loosest = mine_defaults;
    loosest.similarity_threshold = 1;
    loosest.similarity_floor = 1e-9f;
    return tuning_apply(tuning, &loosest, err);
}
