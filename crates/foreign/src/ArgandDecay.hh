// An EvtGen decay model whose probability is the intensity of an argand model. It needs argand.h and libargand_c.
//
// Hand one instance to EvtGen:
//
//     std::list<EvtDecayBase*> extraModels{new ArgandDecay};
//     EvtGen generator("DECAY.DEC", "evt.pdl", &random, radiation, &extraModels);
//
// A line of a decay file then gives the model's file, its parent, and its final particles in the model's order:
//
//     1.0 K- K+ pi+ ARGAND /path/model.json D_s+ K- K+ pi+;
//
// The line's own daughters may stand in any order, and CDecay gives the conjugate decay.

#ifndef ARGAND_DECAY_HH
#define ARGAND_DECAY_HH

#include <cstdlib>
#include <memory>
#include <string>
#include <vector>

#include "EvtGenBase/EvtDecayProb.hh"
#include "EvtGenBase/EvtPDL.hh"
#include "EvtGenBase/EvtParticle.hh"
#include "EvtGenBase/EvtReport.hh"
#include "EvtGenBase/EvtVector4R.hh"
#include "argand.h"

class ArgandDecay : public EvtDecayProb {
public:
    // These two are const in some versions of EvtGen and not in others.
    std::string getName() { return "ARGAND"; }
    std::string getName() const { return "ARGAND"; }
    EvtDecayBase* clone() { return new ArgandDecay; }
    EvtDecayBase* clone() const { return new ArgandDecay; }

    void init() override {
        if (getNArg() != getNDaug() + 2) fail("write the model's file, its parent and each of its final particles");
        model.reset(argand_model_load(getArgStr(0).c_str()), argand_model_free);
        if (!model) fail(argand_last_error());
        if (argand_model_particles(model.get()) != static_cast<size_t>(getNDaug())) {
            fail("the model has another number of final particles");
        }
        const EvtId parent = EvtPDL::getId(getArgStr(1));
        isConjugate = getParentId().getId() != parent.getId();
        if (getParentId().getId() != inThisDecay(parent)) fail("the parent is neither the model's nor its antiparticle");

        daughterOfLabel.clear();
        std::vector<bool> isTaken(getNDaug());
        for (int label = 0; label < getNDaug(); ++label) {
            const int wanted = inThisDecay(EvtPDL::getId(getArgStr(label + 2)));
            int daughter = 0;
            while (daughter < getNDaug() && (isTaken[daughter] || getDaug(daughter).getId() != wanted)) ++daughter;
            if (daughter == getNDaug()) fail("no daughter stands for the model's " + getArgStr(label + 2));
            isTaken[daughter] = true;
            daughterOfLabel.push_back(daughter);
        }
    }

    void initProbMax() override {
        double maximum = 0;
        if (argand_model_maximum(model.get(), &maximum) != ARGAND_STATUS_OK) fail(argand_last_error());
        setProbMax(maximum);
    }

    void decay(EvtParticle* parent) override {
        parent->initializePhaseSpace(getNDaug(), getDaugs());
        setProb(intensity(parent));
    }

    // Returns the model's intensity at the daughters' present momenta.
    double intensity(EvtParticle* parent) const {
        std::vector<double> momenta;
        for (int daughter : daughterOfLabel) {
            const EvtVector4R momentum = parent->getDaug(daughter)->getP4();
            for (int axis = 0; axis < 4; ++axis) {
                momenta.push_back(isConjugate && axis > 0 ? -momentum.get(axis) : momentum.get(axis));
            }
        }
        double value = 0;
        if (argand_model_intensities(model.get(), momenta.data(), 1, &value) != ARGAND_STATUS_OK) {
            fail(argand_last_error());
        }
        return value;
    }

private:
    // Returns the number of the particle that takes the place of one of the model's.
    int inThisDecay(EvtId particle) const {
        if (particle.getId() < 0) fail("a particle of the model is not in EvtGen's table");
        return (isConjugate ? EvtPDL::chargeConj(particle) : particle).getId();
    }

    [[noreturn]] static void fail(const std::string& message) {
        EvtGenReport(EVTGEN_ERROR, "ARGAND") << message << std::endl;
        std::abort();
    }

    std::shared_ptr<ArgandModel> model;
    bool isConjugate = false;
    std::vector<int> daughterOfLabel;
};

#endif
