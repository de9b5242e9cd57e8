// Makes Ds+ -> K- K+ pi+ events that follow a model, as an experiment's generator would, and prints them as CSV.
//
//     accept_reject MODEL EVENTS > events.csv

#include <argand.h>

#include <array>
#include <cmath>
#include <cstdio>
#include <memory>
#include <random>
#include <stdexcept>
#include <string>
#include <vector>

namespace {

using Momentum = std::array<double, 4>;  // E, px, py, pz in GeV
using Event = std::array<Momentum, 3>;

const std::array<std::string, 3> labels{"Km", "Kp", "pip"};
constexpr std::array<double, 3> masses{0.49368, 0.49368, 0.13957};
constexpr double parent_mass = 1.96835;

// Stands in for the generator's own phase space, which is flat in two of the energies in the parent's frame.
// A spinless parent has no direction, so the events are left in one plane.
Event flat_event(std::mt19937_64& random) {
    std::uniform_real_distribution<double> kinetic(0, parent_mass - masses[0] - masses[1] - masses[2]);
    for (;;) {
        const double e0 = masses[0] + kinetic(random), e1 = masses[1] + kinetic(random), e2 = parent_mass - e0 - e1;
        const double p0 = std::sqrt(e0 * e0 - masses[0] * masses[0]), p1 = std::sqrt(e1 * e1 - masses[1] * masses[1]);
        const double cosine = (e2 * e2 - masses[2] * masses[2] - p0 * p0 - p1 * p1) / (2 * p0 * p1);
        if (e2 > masses[2] && std::abs(cosine) < 1) {
            const double x = p1 * std::sqrt(1 - cosine * cosine), z = p1 * cosine;
            return {{{e0, 0, 0, p0}, {e1, x, 0, z}, {e2, -x, 0, -p0 - z}}};
        }
    }
}

void require(bool succeeded) {
    if (!succeeded) throw std::runtime_error(argand_last_error());
}

void generate(const char* model_name, unsigned long wanted) {
    const std::unique_ptr<ArgandModel, decltype(&argand_model_free)> model(argand_model_load(model_name),
                                                                           argand_model_free);
    require(model != nullptr);
    if (const char* warnings = argand_model_warnings(model.get()); *warnings) std::fprintf(stderr, "%s\n", warnings);

    // The masses cannot tell K- from K+, so the order is checked by the labels.
    std::vector<std::string> found;
    for (size_t i = 0; i < argand_model_particles(model.get()); ++i) found.push_back(argand_model_label(model.get(), i));
    if (found != std::vector(labels.begin(), labels.end())) throw std::runtime_error("the labels must be Km, Kp, pip");

    double maximum = 0;
    require(argand_model_maximum(model.get(), &maximum) == ARGAND_STATUS_OK);

    for (const auto& label : labels) {
        for (const char* part : {"E", "px", "py", "pz"}) std::printf("%s_%s,", label.c_str(), part);
    }
    std::printf("generator_intensity\n");

    std::mt19937_64 random(1);
    std::uniform_real_distribution<double> height(0, maximum);
    // One event a call works too, but several hundred cost far less each.
    std::vector<Event> trials(512);
    std::vector<double> intensities(trials.size());
    while (wanted > 0) {
        for (auto& event : trials) event = flat_event(random);
        require(argand_model_intensities(model.get(), trials[0][0].data(), trials.size(), intensities.data()) ==
                ARGAND_STATUS_OK);
        for (size_t i = 0; i < trials.size() && wanted > 0; ++i) {
            if (intensities[i] > maximum) throw std::runtime_error("an intensity is above the maximum");
            if (height(random) >= intensities[i]) continue;
            for (const auto& momentum : trials[i]) {
                for (double part : momentum) std::printf("%.17g,", part);
            }
            std::printf("%.17g\n", intensities[i]);
            --wanted;
        }
    }
}

}  // namespace

int main(int count, char** arguments) {
    try {
        if (count != 3) throw std::runtime_error("usage: accept_reject MODEL EVENTS > events.csv");
        generate(arguments[1], std::stoul(arguments[2]));
        return 0;
    } catch (const std::exception& error) {
        std::fprintf(stderr, "error: %s\n", error.what());
        return 1;
    }
}
