"""The 2009 paper's engine, which downloads nothing. Imports are late, as in the neural engine."""

from lookwho.core import parts
from lookwho.core.messages.setup import Setup
from lookwho.core.models.trained import fit_of


class ClassicEngine:
    def __init__(self, setup: Setup) -> None:
        self.setup = setup

    def speech_detector(self) -> parts.SpeechDetector:
        from lookwho.papers.marchegiani.speech import SvmDetector

        return SvmDetector(fit_of("svm", self.setup))

    def direction_finder(self) -> parts.DirectionFinder:
        from lookwho.papers.marchegiani.direction import CrossCorrelation

        return CrossCorrelation(self.setup.rig.microphones)

    def voice_scorer(self) -> parts.Stage:
        from lookwho.papers.marchegiani.voice import MixtureScorer

        return MixtureScorer(self.setup)

    def voice_embedder(self) -> parts.VoiceEmbedder:
        from lookwho.papers.marchegiani.voice import MixtureEmbedder

        return MixtureEmbedder()

    def face_detector(self) -> parts.FaceDetector:
        from lookwho.papers.marchegiani.cascades import FaceCascade

        return FaceCascade()

    def face_tracker(self) -> parts.Stage:
        from lookwho.core.sight.lips.choice import lip_reader
        from lookwho.core.sight.tracker import Parts, Tracker
        from lookwho.papers.marchegiani.follower import MeanShiftFollower

        cheap = self.setup.settings.lip_reader == "beta-binomial"
        embedder = self.face_embedder()
        return Tracker(Parts(MeanShiftFollower, lambda: lip_reader(self.setup), embedder, always_read=cheap))

    def face_embedder(self) -> parts.FaceEmbedder:
        from lookwho.papers.marchegiani.appearance import AppearanceEmbedder

        return AppearanceEmbedder()

    def fusion(self) -> parts.Stage:
        from lookwho.papers.marchegiani.fusion import TrialFusion

        return TrialFusion(self.setup)
