/* The header is plain C, and each misuse gives a message. Prints a line for each call. */

#include <argand.h>
#include <math.h>
#include <stdio.h>

#define FAILS(name, failed) printf("%s: %s\n", name, (failed) ? argand_last_error() : "IT SUCCEEDED")

int main(void) {
    ArgandModel *model = argand_model_load("besiii_Ds_KKpi");
    double in_mev[12] = {700, 0, 0, 496, 700, 0, 0, -496, 568, 0, 550, 0}, missing[12] = {0, NAN}, out = -1;

    printf("version: %s\nat first: %s\n", argand_version(), argand_last_error());
    FAILS("no file", argand_model_load("missing.json") == NULL);
    FAILS("no name", argand_model_load(NULL) == NULL);
    FAILS("not UTF-8", argand_model_load("\xff") == NULL);
    FAILS("bad text", argand_model_from_json("{\"extends\": \"besiii_Ds_KKpi\",\n\"titel\": \"\"}") == NULL);
    FAILS("no model", argand_model_intensities(NULL, in_mev, 1, &out) == ARGAND_STATUS_ERROR);
    FAILS("no particles", argand_model_particles(NULL) == 0);
    FAILS("no momenta", argand_model_intensities(model, NULL, 1, &out) == ARGAND_STATUS_ERROR);
    FAILS("negative count", argand_model_intensities(model, in_mev, (size_t)-1, &out) == ARGAND_STATUS_ERROR);
    FAILS("MeV", argand_model_intensities(model, in_mev, 1, &out) == ARGAND_STATUS_ERROR);
    FAILS("NaN", argand_model_intensities(model, missing, 1, &out) == ARGAND_STATUS_ERROR);
    FAILS("no such label", argand_model_label(model, 3) == NULL);
    FAILS("no maximum", argand_model_maximum(model, NULL) == ARGAND_STATUS_ERROR);
    printf("no events: %d\nuntouched: %g\n", (int)argand_model_intensities(model, NULL, 0, NULL), out);

    argand_model_free(model);
    argand_model_free(NULL);
    return 0;
}
